"""The job script, submitted by an ordinary user to a real Slurm of one node."""

import re

import pytest
from machine import ADDRESS, Machine, eventually
from work import check_builds_as_locally

# The node claims room for two jobs of the script's own size.
CONFIGURATION = f"""
ClusterName=test
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node NodeAddr={ADDRESS} CPUs=16 RealMemory=32768
PartitionName=all Nodes=node Default=YES State=UP
"""
AS_USER = ["setpriv", "--reuid=builder", "--regid=builder", "--clear-groups"]


class Slurm:
    def __init__(self, machine: Machine, client_key):
        self.machine = machine
        self._list = machine.shared / "jobs/workers"
        self.options = ["--worker-file", self._list, "--key", client_key]
        # Unlike that for version 2, this plugin needs no systemd and does nothing until it is asked to.
        machine.write({"/etc/slurm/slurm.conf": CONFIGURATION, "/etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n"})
        prepare = """
            umount /proc/sys
            useradd builder
            mkdir -p /etc/munge /run/munge /var/lib/munge /var/log/munge /var/spool/slurmctld /var/spool/slurmd
            mungekey --create --force
            for program in /usr/bin/*-wlm /usr/sbin/*-wlm; do [ ! -e $program ] || ln -sf $program ${program%-wlm}; done
            install /build/bin/kiln-worker /src/deploy/slurm/worker.sh /usr/local/bin
            install -d -o builder /shared/jobs
            install -o builder -m 600 /shared/keys/worker.key /shared/jobs"""
        machine.run("sh", "-ec", prepare)
        machine.start("munged", "munged", "--foreground", "--force")
        eventually(lambda: machine.attempt("munge", "--no-input").returncode == 0)
        machine.start("slurmctld", "slurmctld", "-D")
        machine.start("slurmd", "slurmd", "-D")
        eventually(lambda: machine.attempt("sinfo", "--noheader", "--format=%t").stdout == "idle\n")

    def run(self, *command) -> str:
        return self.machine.run(*AS_USER, "env", "--chdir=/shared/jobs", *command)

    def submit(self, *options, key="worker.key") -> str:
        return self.run("sbatch", "--parsable", *options, "/usr/local/bin/worker.sh", key, "workers")

    def workers(self) -> list[str]:
        return self._list.read_text().split() if self._list.exists() else []

    def await_workers(self, count: int) -> list[str]:
        eventually(lambda: len(self.workers()) == count)
        return self.workers()

    def await_end(self, job: str) -> str:
        eventually(lambda: job not in self.run("squeue", "--noheader", "--format=%A").split())
        return re.search(r"JobState=(\w+)", self.run("scontrol", "show", "job", job))[1]

    def leftovers(self) -> list:
        return [*self.workers(), *(self.machine / "/tmp").glob("kiln-worker.*")]


@pytest.fixture
def slurm(machine, farm):
    yield Slurm(machine, farm.client_key)
    for log in machine.shared.glob("jobs/*.out"):
        print(log.name, log.read_text())


def test_a_job_builds_as_a_local_build_does_and_leaves_nothing_when_cancelled(slurm, project):
    job = slurm.submit()
    [worker] = slurm.await_workers(1)
    assert worker.startswith(f"{ADDRESS}:")
    check_builds_as_locally(project, slurm.options)
    slurm.run("scancel", job)
    assert slurm.await_end(job) == "CANCELLED"
    assert slurm.leftovers() == []


def test_an_array_joins_a_waiting_build_and_drains_on_request(slurm, held):
    build = held.start(4, *slurm.options)
    slurm.submit("--array=1-3%2", "--cpus-per-task=2")
    held.await_running(4)
    assert len(set(slurm.workers())) == 2
    slurm.run("scancel", "--state=PENDING", "--name=kiln-worker")
    jobs = slurm.run("squeue", "--noheader", "--format=%A").split()
    slurm.run("scancel", "--batch", "--signal=TERM", "--name=kiln-worker")
    slurm.await_workers(0)
    held.release()
    assert build.finish().remote == 4
    assert [slurm.await_end(job) for job in jobs] == ["COMPLETED"] * 2
    assert slurm.leftovers() == []


def test_the_actions_of_a_cancelled_job_run_on_another(slurm, held):
    job = slurm.submit()
    build = held.start(1, *slurm.options)
    held.await_running(1)
    slurm.submit()
    slurm.await_workers(2)
    slurm.run("scancel", job)
    held.await_running(2)
    held.release()
    assert build.finish().remote == 1


def test_a_job_drains_before_its_time_limit(slurm, held):
    job = slurm.submit()
    build = held.start(1, *slurm.options)
    held.await_running(1)
    slurm.run("scontrol", "update", f"JobId={job}", "TimeLimit=5")
    slurm.await_workers(0)
    held.release()
    assert build.finish().remote == 1
    assert slurm.await_end(job) == "COMPLETED"


def test_the_next_job_removes_the_entry_of_one_that_was_killed(slurm):
    job = slurm.submit()
    [stale] = slurm.await_workers(1)
    listing = slurm.machine.run("scontrol", "listpids", job)
    slurm.machine.run("bash", "-c", 'kill -KILL "$@"', "kill", *sorted(re.findall(r"^\d+", listing, re.M), key=int))
    slurm.await_end(job)
    assert slurm.workers() == [stale]
    slurm.submit()
    eventually(lambda: slurm.workers() != [stale])
    assert len(slurm.workers()) == 1


def test_a_worker_that_cannot_start_fails_its_job(slurm):
    job = slurm.submit(key="absent.key")
    assert slurm.await_end(job) == "FAILED"
    assert "absent.key" in slurm.run("cat", f"slurm-{job}.out")
    assert slurm.leftovers() == []
