site_name: pdefit
site_description: Inverse PDE problems from measurements, with error bars
use_directory_urls: false  # so that the built pages open from the disk
strict: true
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: readthedocs
  highlightjs: false  # it loads from the network

extra_css: [manual.css]

nav:
  - Home: index.md
  - Guides:
      - Tutorial: tutorial.md
      - Gallery: gallery.md
      - Unknown functions: functions.md
      - Reading the verdict: verdict.md
      - After the fit: questions.md
      - Shapes: shapes.md
      - Materials and moving edges: materials.md
      - Choosing between equations: compare.md
      - Many fits and long fits: scale.md
      - Coming from DeepXDE: deepxde.md
  - Reference:
      - The problem file: problem-file.md
      - Data: data.md
      - Units: units.md
      - Events and tables: events.md
      - Commands: commands.md
      - Python API: api.md
      - Results: results.md
      - Simulating readings: simulate.md
  - Background:
      - The method: method.md
      - Benchmarks: benchmarks.md
      - Limits: limits.md
