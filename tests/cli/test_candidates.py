"""The problems that `compare` makes of one problem file and several equations."""

from pdefit._cli.candidates import stated_candidates

FILE = """
equations = ["u_t = -k*u + q"]
unknowns = ["k", "q"]
definitions = { life = "1/k" }
derived = { level = "q/k", twice = "2*level", half_life = "log(2)*life" }
units = { t = "s", u = "K", q = "K/s", level = "K", half_life = "min" }
simulate = { reads = ["u", "u - q/k"] }
"""


def test_a_candidate_leaves_out_what_needs_an_unknown_that_it_lacks(tmp_path):
    (file := tmp_path / "decay.toml").write_text(FILE)
    plain, heated = stated_candidates([file], None, ["u_t = -k*u", "u_t = -k*u + q"], [], [], []).values()
    assert (list(plain.unknowns), list(plain.derived)) == (["k"], ["half_life"])
    assert (list(plain.units), plain.simulate["reads"]) == (["t", "u", "half_life"], ["u"])
    assert (list(heated.unknowns), list(heated.derived)) == (["k", "q"], ["level", "twice", "half_life"])
    assert heated.units["q"] == "K/s"
