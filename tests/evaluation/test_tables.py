import csv

from edlasr.evaluation.tables import Table, as_csv, as_latex, as_markdown, as_text


def test_a_spreadsheet_neither_runs_nor_converts_a_label():
    risky, plain = ["=1+1", "@x", " -2", "+a", "007", "1/2", "TRUE", "march 1"], ['a,"b"\nc', "street 10 dB", "猫"]
    table = Table("", "", ["word", "=x"], [[word, "-2.5"] for word in risky + plain])
    header, *rows = csv.reader(as_csv(table).encode().decode("utf-8-sig").splitlines(keepends=True))
    assert header == ["word", "'=x"]
    assert rows == [[word, "-2.5"] for word in [*(f"'{word}" for word in risky), *plain]]


def test_latex_and_markdown_take_no_markup_from_a_label():
    table = Table("WER, %", "<b>", ["a_b", "x"], [[r"[1]\input{f}&#$~^--", "1.0 ± 0.2"]])
    lines = as_latex(table).splitlines()
    assert r"\caption{WER, \%. \textless{}b\textgreater{}}" in lines
    assert r"{[}1{]}\textbackslash{}input\{f\}\&\#\$\textasciitilde{}\textasciicircum{}-{}- & 1.0 $\pm$ 0.2 \\" in lines
    assert r"\<b\>" in as_markdown([table])


def test_wide_characters_line_up_in_a_terminal():
    assert as_text(Table("", "", ["word", "n"], [["打开", "1"], ["น้ำ", "2"]])).split("\n")[1:4] == [
        "word  n",
        "打开  1",
        "น้ำ    2",
    ]
