"""What a script leaves in the variable X, worked out without running it. Where that is sure, bash must agree."""

import subprocess

import pytest
from logs import save
from servers import program

from sparklog.logs.config.shell import Script
from sparklog.logs.config.words import UNKNOWN

ENVIRONMENT = {"SET": "set", "EMPTY": "", "HOME": "/home/ann", "PATH": "/usr/bin:/bin"}
SURE = {
    "X=a; X=b # X=c": "b",
    "A=1\nexport X=$A${A}x'$A'\"$A \\$A \\a\"\\ z": "11x$A1 $A \\a z",
    'X="a \\\n b"\nX+=" c"\nX="$X d"': "a  b c d",
    "X=${SET:-no}${EMPTY:-a}${EMPTY-no}${NONE-b}${SET:+c}${NONE:+no}": "setabc",
    ': "${X:=${NONE:-"a b"}}"': "a b",
    "X=~/logs": "/home/ann/logs",
    "X=a#b": "a#b",
    "X=a; unset X": None,
    "X=no true": None,
    'if [ -z "$SET" ]; then X=a; elif [ "$SET" = set ]\nthen\n X=b\nelse X=c; fi': "b",
    "if [[ ! -d /no/such ]]; then if test -n $SET; then X=a; fi; else X=b; fi": "a",
    '[ -f /no/such ] && X=a || X=b\n[ -n "$X" ] ||\n X=c': "b",
    'X="$(cd $(dirname $BASH_SOURCE) && pwd)"': "FOLDER",
    '. "$(dirname "${BASH_SOURCE[0]}")/other.sh" 2>/dev/null; X=$X!': "other!",
    "X=a\ncat > /dev/null <<'END'\nX=it's\nEND\nX+=b": "ab",
    "f() {\n Y=1\n}\nfor y in 1 2; do Y=2; done\ncase $Y in\n 1) Y=3;;\n *) Y=4;;\nesac\nX=a": "a",
    "Y=$(echo ')'; echo \"a)\") X=a": "a",
    "f() { X=$Y; }\nfunction g\n{\n Y=a\n if true; then { f; }; fi\n}\nX=b; g": "a",
    "function f() { X=a; }": None,
    "X=a; false && { Y=1; X=b; }": "a",
    'JARS=(\n a.jar # it\'s\n "b).jar"\n)\n(\n Y=1\n)\nX=a': "a",
    "X=a; if false; then case $(uname) in Linux) Y=1;; esac; X=b; fi": "a",
    "X=a; [ -d /no/such ] || return 0\nX=b": "a",
    '[ "$SET" ] && [ -x /bin/sh ] && export "X=a $SET"': "a set",
}
UNSURE = {
    "X=hdfs://$(hostname)/`date`": {f"hdfs://{UNKNOWN}/{UNKNOWN}"},
    "X=${SET%t}": {UNKNOWN},
    "X=a; if grep -q x /etc/hosts; then X=b; fi": {"a", "b"},
    "X=a; if [ -n $SET ] && which y; then X+=b; fi": {"a", "ab"},
    "case $SET in\n a) X=a;;\n *) X=b;;\nesac": {None, "a", "b"},
    "X=$HOSTNAME": {UNKNOWN},
    "X=a; which y || return; X=b": {"a", "b"},
    "if [[ $SET == se? ]]; then X=a; fi": {None, "a"},
    "for y in 1; do X=$y; done": {None, UNKNOWN},
    "read X": {UNKNOWN},
}


@pytest.fixture
def script(tmp_path):
    save(tmp_path / "other.sh", b"X=other")
    return lambda text: save(tmp_path / "spark-env.sh", text.encode())


@pytest.mark.parametrize("text", SURE)
def test_what_can_be_worked_out_is_what_bash_gets(script, text, tmp_path):
    expected = SURE[text] and SURE[text].replace("FOLDER", str(tmp_path))
    for line_end in ("\r\n", "\n"):
        file = script(text.replace("\n", line_end))
        assert Script(file, ENVIRONMENT).values("X") == {expected}
    command = [program("bash"), "-c", '. "$0"; printf %s "${X-unset}"', file]
    assert subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True).stdout == (expected or "unset")


@pytest.mark.parametrize("text", UNSURE)
def test_what_cannot_is_not_guessed(script, text):
    assert Script(script(text), ENVIRONMENT).values("X") == UNSURE[text]


@pytest.mark.parametrize(
    "text", ["X='open", 'X="$(', "fi; done; }", '. "$BASH_SOURCE"', "if a; then X=$X$X.; fi\n" * 99]
)
def test_a_broken_or_endless_script_is_read_to_its_end(script, text):
    assert Script(script(f"Y=a\n{text}"), ENVIRONMENT).values("Y") == {"a"}
