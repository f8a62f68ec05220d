#!/usr/bin/env bash
# A Slurm job that runs one worker, and lists it in WORKER_FILE for as long as it takes actions.
#
#   sbatch --array=1-20 deploy/slurm/worker.sh WORKER_KEY WORKER_FILE [KILN_WORKER_OPTION...]
#
# Both files are on a file system that the nodes share. KILN_WORKER names the program, if it is not on the PATH.
#
#SBATCH --job-name=kiln-worker
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=4:00:00
# To this script alone, and longer than --drain before the time limit.
#SBATCH --signal=B:TERM@330
set -euo pipefail
shopt -s nullglob

if (($# < 2)) || [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "usage: sbatch [--array=1-N] worker.sh WORKER_KEY WORKER_FILE [KILN_WORKER_OPTION...]" >&2
  exit 2
fi
key=$1 list=$2
entries=$list.d
mkdir -p "$entries"

# Each job owns one entry, and the list is their sum.
publish() (
  flock 9
  # A job that was killed outright has left its entry behind.
  if jobs=$(squeue --me --all --noheader --format=%A); then
    for entry in "$entries"/*; do
      if [[ -O $entry ]] && ! grep -qxF "${entry##*/}" <<<"$jobs"; then rm -f "$entry"; fi
    done
  fi
  if [[ -n $1 ]]; then echo "$1" >"$entries/$SLURM_JOB_ID"; else rm -f "$entries/$SLURM_JOB_ID"; fi
  cat /dev/null "$entries"/* >"$entries/.list"
  mv "$entries/.list" "$list"
) 9>>"$entries/.lock"

scratch=$(mktemp -d --tmpdir kiln-worker.XXXXXX)
worker=
# The worker is told first: withdrawing may have to wait for the lock.
finish() {
  local status=$?
  trap '' TERM
  if [[ -n $worker ]]; then
    kill -TERM "$worker" 2>/dev/null || true
    publish '' || true
    wait "$worker" || status=$?
  fi
  rm -rf "$scratch"
  exit "$status"
}
trap finish EXIT
trap 'exit 0' TERM

# The address by which Slurm itself reaches this node.
host=$(sinfo --all --noheader --Node --nodes="$SLURMD_NODENAME" --format=%o | sed -n 1p)
mkfifo "$scratch/output"
"${KILN_WORKER:-kiln-worker}" --listen 0.0.0.0:0 --key "$key" --dir "$scratch/store" \
  --slots "$SLURM_CPUS_PER_TASK" --drain 300 "${@:3}" >"$scratch/output" &
worker=$!

# Ends when the worker does.
exec 3<"$scratch/output"
while read -r line <&3; do
  echo "$line"
  if [[ $line == "listening on "* ]]; then publish "$host:${line##*:}"; fi
done
