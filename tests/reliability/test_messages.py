import pytest


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("status a.csv", "is a file (see `labtrio status --help`)"),
        ("review a.csv --factr a", "--factor"),
        ("correct . 1 y --reason slip", "NAME=VALUE"),
        ("revew", "No such command"),
        ("power a.csv --factor a --effect 1 --sd 0", "or equal to 1e-100"),
        ("rules list", "pcr, or FILE.toml"),
        ("bench speed --only nothing", "no case's name holds 'nothing'"),
    ],
)
def test_a_mistyped_command_gets_one_line(forks, words, said):
    (forks.folder / "a.csv").write_text("a,y\n1,2\n2,3\n")
    status, output, errors = forks(*words.split())
    assert (status, output, errors.count("\n")) == (2, "", 1) and said in errors


@pytest.mark.parametrize(("words", "expected"), [([], 2), (["skills"], 2), (["--help"], 0)])
def test_with_nothing_to_do_it_lists_the_commands(forks, words, expected):
    status, output, errors = forks(*words)
    assert status == expected and "Commands:" in output + errors


@pytest.mark.parametrize(
    ("line", "said"), [('name =\xa0"a"', "no-break space"), ("name = “a”", "quotation mark")]
)
def test_a_character_pasted_from_a_web_page_is_named(forks, line, said):
    (forks.folder / "own.toml").write_text(f"budget = 8\n{line}\n", encoding="utf-8")
    status, _, errors = forks("run", "own.toml")
    assert status == 2 and "line 2" in errors and said in errors
