"""What a tool sees and can do: the same everywhere, and harmless."""

import os
import socket
import subprocess
import uuid

import pytest

from harness.programs import WITHOUT_NAMESPACES, WORKER, processes_with
from harness.project import SCRIPTS, TOOLS, Project, files_in, mentions, shell, stamps_in, tool


def printed(project, text: str, **options) -> str:
    project.write({"x.sh": text})
    project.build(**options)
    return project.outputs()["x.out"]


def test_the_surroundings_are_fixed(tools, sandboxed):
    text = "pwd; hostname; id; umask; env | grep -v PWD | sort; stat -c '%a %U %Y %n' x.sh . /tmp; cat"
    assert printed(tools, text, env={"LANG": "fr_FR", "SECRET": "x"}, umask=0o077).splitlines() == [
        "/project",
        "kiln",
        "uid=65534(kiln) gid=65534(kiln) groups=65534(kiln)",
        "0022",
        "HOME=/kiln/home",
        "KILN_RUNTIME_DEPS=/kiln/runtime-dependencies",
        "LANG=C.UTF-8",
        "PATH=/usr/local/bin:/usr/bin:/bin",
        "TMPDIR=/tmp",
        "TZ=UTC",
        "644 kiln 946684800 x.sh",
        "755 kiln 946684800 .",
        "755 kiln 946684800 /tmp",
    ]
    assert (tools.out / "default/x.out").stat().st_mode & 0o777 == 0o600


def test_devices_proc_and_the_times_of_tool_files(tools, watched):
    text = "head -c3 /dev/zero | wc -c; echo no >/dev/null; echo 1 | cat /dev/stdin; grep -c ^Pid /proc/self/status"
    text += "; stat -c %Y /usr/bin/stat; echo shown >/dev/stderr"
    assert printed(tools, text).split() == ["3", "1", "1", str(int(os.stat("/usr/bin/stat").st_mtime))]
    assert tools.kiln("log", "x.out").stdout == b"shown\n"


def test_nothing_outside_the_limits_can_be_read(tools, watched, tmp_path):
    (tmp_path / "private").write_text("secret")
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk/escape").symlink_to(tmp_path / "private")
    (tmp_path / "sdk/up").symlink_to("..")
    (tmp_path / "sdk/open").write_text("open\n")
    tools.configure(TOOLS, tool_roots=[str(tmp_path / "sdk")], ignore=["ignored"])
    tools.write({".git/config": "secret", "ignored": "secret"})
    paths = [tmp_path / name for name in ("private", "sdk/escape", "sdk/up/private", "sdk/../private", "sdk/open")]
    paths += ["/etc/shadow", ".git/config", "ignored", "../private", "/tmp/own", tools / "x.sh"]
    paths += [f"/proc/{pid}/root{tmp_path}/private" for pid in ("self", 1, os.getpid())]
    text = f"ln -s {tmp_path}/private /tmp/own; cat {' '.join(map(str, paths))} || true; ls {tmp_path}"
    assert printed(tools, text) == "open\nsdk\n"


def test_a_link_out_of_the_project_fails_by_name(tools, watched, tmp_path):
    (tmp_path / "private").write_text("secret")
    (tools / "leak.txt").symlink_to(tmp_path / "private")
    tools.write({"x.sh": "cat leak.txt || true"})
    mentions(tools.fail().failures["x.out"], "leak.txt: a link that leaves the project")


def test_the_network_is_there_only_if_the_rule_says_so(tools, watched):
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = f"bash -c ': </dev/tcp/127.0.0.1/{server.getsockname()[1]}' && echo yes >\"$1\" || echo no >\"$1\""
        tools.configure(shell("closed.out", text), shell("open.out", text, network=True))
        tools.build()
    assert tools.outputs() == {"closed.out": "no\n", "open.out": "yes\n"}


def test_passed_variables_are_neither_keyed_nor_logged(tools, watched):
    text = 'echo "licence $LICENCE"; echo "${#LICENCE} $MODE ${UNSET-none}" >"$1"'
    rule = shell("x.out", text, pass_env=["LICENCE", "UNSET"], env={"MODE": "{platform}"})
    tools.configure(rule)
    result = tools.build(env={"LICENCE": "hunter2"})
    assert tools.outputs() == {"x.out": "7 default none\n"}
    assert "licence ***" in result.log and "hunter2" not in result.log
    assert not any(b"hunter2" in content for content in files_in(tools.root).values())
    assert tools.build(env={"LICENCE": "other"}).counts == {"up_to_date": 1}
    tools.configure(rule | {"env": {"MODE": "fast"}})
    assert tools.build().counts == {"ran": 1}


def test_names_reach_the_tool_as_single_arguments(tools, watched):
    show = ["sh", "-c", 'out=$1; shift; printf "[%s]" "$@" >"$out"', "sh", "{output}"]
    tools.configure(tool("{n}.out", "{n}.in", *show, "{input}", "{{{n}}}", "-I{needs}", needs=["n/*", "z"]))
    tools.write({"a $(b) é.in": "", "-rf.in": "", "n/2": "", "n/1 1": "", "z": ""})
    tools.build()
    needs = "[-In/1 1][-In/2][-Iz]"
    assert tools.outputs() == {"a $(b) é.out": "[a $(b) é.in][{a $(b) é}]" + needs, "-rf.out": "[./-rf.in][{-rf}]" + needs}


def test_several_outputs_and_a_folder(tools, watched):
    text = """echo a >a.out; ln a.out b.out; mkdir -p d/x/y; echo deep >d/x/y/f; ln -s ../a.out d/link
              ln -s ../source d/copy; ln -s x/y d/folder; cp -r tree d/"""
    tools.configure(shell(["a.out", "b.out", "d/"], text), targets=["a.out"])
    tools.write({"source": "s\n", "tree/leaf": "l\n"})
    assert "discarded" not in tools.build().log
    assert tools.outputs() == {
        **dict.fromkeys(["a.out", "b.out", "d/link"], "a\n"),
        **dict.fromkeys(["d/x/y/f", "d/folder/f"], "deep\n"),
        **{"d/copy": "s\n", "d/tree/leaf": "l\n"},
    }
    assert all(not path.is_symlink() and path.stat().st_nlink == 1 for path in tools.out.rglob("*") if path.is_file())
    tools.configure(shell(["a.out", "b.out", "d/"], "ls d >a.out; test ! -e b.out; : >b.out"), targets=["a.out"])
    tools.build()
    assert tools.outputs() == {"a.out": "", "b.out": ""}


def test_a_tool_may_edit_its_input_in_place_as_its_output(tools, watched):
    tools.configure(tool("{p}.txt", "{p}.txt", "sed", "-i", "s/a/b/", "{input}"), targets=["*.txt"])
    tools.write({"x.txt": "aa"})
    tools.build()
    assert tools.outputs() == {"x.txt": "ba"} and (tools / "x.txt").read_text() == "aa"
    assert tools.build().counts == {"up_to_date": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('echo half >"$1"; echo out of cheese >&2; exit 3', "'sh' exited with status 3\nout of cheese"),
        ('echo half >"$1"; kill -SEGV $$', "signal 11"),
        ("true", "did not write its output 'x.out'"),
        ('mkdir "$1"', "'x.out' is a folder"),
        ('mkfifo "$1"', "'x.out' is not a file"),
        ('ln -s /etc/shadow "$1"', "'x.out' is not a file"),
        ('ln -s /proc/self/environ "$1"', "x.out"),
    ],
)
def test_a_failed_tool_publishes_nothing(tools, watched, text, message):
    tools.configure(shell("x.out", 'echo good >"$1"'))
    tools.build()
    tools.configure(shell("x.out", text))
    for _ in range(2):
        mentions(tools.fail().failures["x.out"], message)
    assert files_in(tools.out) == {"default/x.out": b"good\n"}


def test_writes_to_sources_and_tools_succeed_and_are_discarded(tools, watched, tmp_path):
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk/big").write_bytes(b"x" * 300_000)
    tools.configure(TOOLS, tool_roots=[str(tmp_path / "sdk")])
    text = f"""echo more >>src/a; cat src/a; rm src/b; ls src; mv src moved; cat moved/a; chmod 0 src2/c; rm -r src2
               ln -s x0.sh l; echo >l; wc -c <{tmp_path}/sdk/big; echo >>{tmp_path}/sdk/big; wc -c <{tmp_path}/sdk/big
               mkdir -p /tmp/a/b; chmod 0 /tmp/a"""
    tools.write({f"x{i}.sh": text.replace("x0.sh", "other") for i in range(4)})
    tools.write({"src/a": "a\n", "src/b": "b\n", "src2/c": "c\n", "other": "other\n"})
    before = stamps_in(tools / "src") | stamps_in(tools / "src2") | stamps_in(tmp_path / "sdk")
    log = tools.build().log
    assert set(tools.outputs().values()) == {"a\nmore\na\na\nmore\n300000\n300001\n"}
    assert stamps_in(tools / "src") | stamps_in(tools / "src2") | stamps_in(tmp_path / "sdk") == before
    assert (tools / "other").read_text() == "other\n" and not (tools / "moved").exists()
    assert log.count("is discarded") == 1
    assert not list((tools / ".kiln").glob("*/sandboxes"))


def test_a_daemon_that_is_left_behind_is_ended(tools, watched):
    seconds = f"1000.{uuid.uuid4().int % 10**9}"
    assert printed(tools, f"setsid sh -c 'trap \"\" TERM HUP; sleep {seconds} & sleep {seconds}' & sleep 0.2; echo done") == "done\n"
    assert not processes_with(seconds)


@pytest.mark.parametrize(
    ("program", "content", "message"),
    [
        ("no-such-program", None, "cannot run 'no-such-program': not found"),
        ("tools/gone", None, "'tools/gone' does not exist"),
        ("./plain", None, "not executable"),
        ("./script", "#!/bin/sh\r\ntrue\r\n", "CRLF"),
        ("./script", "#!/opt/nowhere/python\n", "interpreter '/opt/nowhere/python'"),
        ("./script", "true\n", "#!"),
    ],
)
def test_a_program_that_cannot_start_says_why(tools, watched, program, content, message):
    tools.configure(tool("x.out", None, program), shell("y.out", ': >"$1"'))
    tools.write({"plain": "", "script": content or ""})
    (tools / "script").chmod(0o755)
    result = tools.fail()
    mentions(result.failures["x.out"], message)
    assert result.counts == {"failed": 1, "ran": 1}


def test_a_shell_whose_jobs_end_while_it_tests_for_a_file_sees_no_error(tools, watched):
    tools.write({"there": ""})
    text = """for round in $(seq 30); do
                for job in 1 2 3 4 5 6; do sleep 0.00$job & done
                for try in $(seq 200); do test -f there || echo missing; done
              done; wait"""
    assert printed(tools, text) == ""


def test_calls_under_a_fast_timer_see_no_error(tools, watched):
    source = """
        #include <dirent.h>
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/stat.h>
        #include <sys/time.h>
        #include <unistd.h>
        static volatile int ticks;
        static void tick(int signal) { ++ticks; }
        int main(void) {
            struct sigaction without_restart = {.sa_handler = tick};
            struct itimerval timer = {{0, 1000}, {0, 1000}};
            struct stat status;
            int errors = 0;
            sigaction(SIGALRM, &without_restart, 0);
            setitimer(ITIMER_REAL, &timer, 0);
            while (ticks < 500) {
                errors += stat("d/f", &status) != 0 || status.st_size != 3 || close(open("d/f", O_RDONLY)) != 0;
                DIR* folder = opendir("d");
                int entries = 0;
                while (folder && readdir(folder)) ++entries;
                errors += entries != 3 || closedir(folder) != 0;
            }
            printf("%d errors", errors);
        }"""
    tools.write({"timer.c": source, "d/f": "abc"})
    assert printed(tools, "gcc timer.c -o /tmp/timer; /tmp/timer") == "0 errors"


def test_threads_and_processes_at_once(tools, watched):
    tools.write({f"d/{i}": f"{i}" for i in range(50)})
    tools.write({"sum.py": """
import concurrent.futures as f, multiprocessing, pathlib
def read(i): return int(pathlib.Path(f"d/{i}").read_text())
print(sum(f.ThreadPoolExecutor(8).map(read, range(50))), sum(multiprocessing.Pool(4).map(read, range(50))))
"""})
    assert printed(tools, "python3 sum.py") == "1225 1225\n"


def test_tar_gives_the_same_bytes_from_two_checkouts(tools, farm, launcher, tmp_path):
    files = {f"art/{name}": name for name in ("b", "a", "sub/z", "sub/deep/y", "é")}
    other = Project(tmp_path / "elsewhere", launcher)
    other.options = farm.start_in_empty_root().only
    for project, names, mode in ((tools, files, 0o664), (other, reversed(files), 0o400)):
        project.configure(tool("art.tar", None, "tar", "cf", "{output}", "art"), targets=["art.tar"])
        for name in names:
            project.write({name: files[name]})
            (project / name).chmod(mode)
            os.utime(project / name, (mode, mode))
        project.build()
    assert files_in(tools.out) == files_in(other.out)
    listing = subprocess.run(["tar", "tf", tools.out / "default/art.tar"], check=True, capture_output=True).stdout
    assert listing.count(b"\n") == 8


def test_a_worker_in_a_container_that_covers_parts_of_proc_runs_tools(tools, farm):
    tools.options = farm.start_in_empty_root(proc=["--bind", "/proc", "/proc", "--tmpfs", "/proc/bus"]).only
    assert printed(tools, "hostname; grep -c ^Pid /proc/self/status") == "kiln\n1\n"


def test_results_without_a_sandbox_are_keyed_apart(tools):
    tools.write({"x.sh": "echo x"})
    mentions(tools.build(prefix=WITHOUT_NAMESPACES).log, "without a sandbox", "user.max_user_namespaces")
    assert tools.build(prefix=WITHOUT_NAMESPACES).counts == {"up_to_date": 1}
    assert tools.build().counts == {"ran": 1}


def test_a_worker_without_namespaces_declines_tools_and_gives_the_remedy(tools, farm):
    worker = farm.start(program=[*WITHOUT_NAMESPACES, WORKER])
    tools.configure(TOOLS, SCRIPTS)
    tools.write({"plugin.src": "say hello"} | {f"{i}.sh": "sleep 0.1" for i in range(6)})
    result = tools.fail(*worker.only)
    assert result.counts == {"ran": 1, "failed": 6}
    mentions(result.messages, "declines tools", "user.max_user_namespaces")
    result = tools.build("-j", 1, *worker.also)
    assert result.counts == {"ran": 6, "up_to_date": 1} and result.log.count("declines tools") == 1


def test_nothing_runs_where_it_cannot_be_watched(tools, tmp_path):
    tools.write({"x.sh": "echo x"})
    # A process can have only one tracer.
    result = tools.fail(prefix=["strace", "-f", "-o", "/dev/null"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    mentions(result.messages, "cannot be watched")
    assert not tools.outputs()


def test_archives_hold_nothing_of_the_disk(tools, sandboxed):
    tools.write({"art/a": "a", "art/sub/b": "b"})
    text = "tar --format=posix -c art | cksum; find art | busybox cpio -o -H newc | cksum; stat -c '%i %Z %h' - <art/a"
    first = printed(tools, text)
    tools.start_afresh()
    assert printed(tools, text) == first and first.endswith(" 946684800 1\n")


def test_a_script_finds_itself_in_the_project(tools, watched):
    tools.configure(TOOLS, path=["bin"])
    tools.write({"bin/where": '#!/bin/sh -e\necho "$0"; cat "$(dirname "$(readlink -f "$0")")/data"', "bin/data": "found\n"})
    (tools / "bin/where").chmod(0o755)
    assert printed(tools, "where; readlink /proc/self/cwd") == "/project/bin/where\nfound\n/project\n"


def test_ports_and_shared_memory_do_not_outlive_an_action(tools, sandboxed):
    tools.write({"serve.py": """
import socket
server = socket.socket(); server.bind(("127.0.0.1", 5000)); server.listen()
client = socket.create_connection(("127.0.0.1", 5000)); server.accept()[0].close()
"""})
    tools.write({f"{i}.sh": "python3 serve.py; ipcs -m | grep -c 0x || true; ipcmk -M 1000 >&2" for i in range(5)})
    tools.build()
    assert set(tools.outputs().values()) == {"0\n"}


def test_a_32_bit_program_is_refused_by_name(tools, watched):
    tools.write({"old": b"\x7fELF\x01\x01\x01".ljust(100, b"\0")})
    (tools / "old").chmod(0o755)
    assert printed(tools, "bash -c ./old || echo refused") == "refused\n"
    tools.write({"x.sh": "bash -c ./old"})
    mentions(tools.fail().messages, "'/project/old', which is not an x86-64 program")


def test_a_walk_skips_a_link_to_a_folder_above(tools, sandboxed):
    tools.write({"art/x/f": "f"})
    (tools / "art/x/up").symlink_to("..")
    assert printed(tools, "find art; cat art/x/up/x/f") == "art\nart/x\nart/x/f\nf"


def test_listing_a_folder_output_that_is_not_needed_warns(tools, sandboxed):
    rules = [shell("g/", ': >g/a'), shell("blind.out", 'ls g >"$1"'), shell("sighted.out", 'ls g >"$1"', needs=["g/"])]
    tools.configure(*rules)
    assert tools.build().log.count("add it to `needs`") == 1
    assert tools.outputs() == {"g/a": "", "blind.out": "", "sighted.out": "a\n"}
