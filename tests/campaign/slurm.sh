#!/usr/bin/env bash
# Run a tiny campaign through the SLURM profile, on a one-node cluster that lives on loopback for
# the length of this script. Needs root, and Debian's slurmctld, slurmd and munge.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
export SLURM_CONF=$work/slurm.conf
daemons=()

stop() {
    local status=$?
    timeout 10 scancel --me 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    if ((status == 0)); then rm -rf "$work"; else echo "The logs are in $work" >&2; fi
}
trap stop EXIT

node=$(hostname -s)
topology=$(slurmd -C | grep -o 'CPUs=.*ThreadsPerCore=[0-9]*')
cat >slurm.conf <<EOF
ClusterName=loopback
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog=$work/bin/log-cpus
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MinJobAge=43200
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 $topology RealMemory=16000
PartitionName=all Nodes=$node Default=YES State=UP
EOF
mkdir state spool bin
# The executor plugin clears SLURM_CONF before it calls srun inside a job.
printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" >bin/srun
# Each task logs the number of CPUs that its affinity mask allows.
cat >bin/log-cpus <<EOF
#!/bin/sh
echo "\$SLURM_JOB_ID \$(OMP_NUM_THREADS= nproc)" >>"$work/steps.txt"
EOF
chmod +x bin/srun bin/log-cpus
export PATH=$work/bin:$PATH

mungekey --create --keyfile munge.key
munged --foreground --key-file "$work/munge.key" --socket "$work/munge.socket" \
    --pid-file "$work/munged.pid" --seed-file "$work/munged.seed" &>munged.log &
daemons+=($!)
timeout 30 sh -c 'until test -S munge.socket; do sleep 0.2; done'
slurmctld -D &>slurmctld.log &
daemons+=($!)
slurmd -D &>slurmd.log &
daemons+=($!)
timeout 60 sh -c 'until sinfo --noheader --format %t 2>/dev/null | grep -qx idle; do sleep 1; done'

timeout -k 10 900 "$root/.venv/bin/snakemake" demo --snakefile "$root/Snakefile" \
    --workflow-profile slurm --slurm-init-seconds-before-status-checks 2 \
    --config generated="$root/tests/campaign/tiny.yaml" threads=1 budget=0 draws=1 trials=1 max_trials=1

# Both graphs share one timing job. Though it has one thread, it may use every CPU of the node.
squeue --noheader --states all --format '%k %T %C %A' | tee jobs.txt
cpu_count=$(nproc --all)
test "$(grep -c "^rule_measure.* COMPLETED $cpu_count " jobs.txt)" = 1
cat steps.txt
measure_job=$(awk '/^rule_measure/ {print $NF}' jobs.txt)
test "$(awk -v job="$measure_job" '$1 == job {print $2}' steps.txt | sort -u)" = "$cpu_count"
test "$(grep -c '^rule_prepare.* COMPLETED' jobs.txt)" = 2
test "$(grep -cE '^rule_(download|record|evidence|tables|plots)' jobs.txt)" = 0
grep -q '"status":"measured"' results/demo/records/gen-road.json
