# shellcheck shell=dash
# Slurm, with its controller on the guest itself and a node on each of the two hosts.
# An ordinary user submits the recipes of cluster.md, which are read from the installed page.

solver="/opt/product dgemm NN 4000 3000 8 1" # 92 MiB
small_job="--ntasks-per-node=2 --mem=96M --tmp=100M"

write_slurm_conf() {
    cat <<END
ClusterName=guest
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmdLogFile=/var/log/slurmd-%n.log
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdParameters=config_overrides
MailProg=/bin/true
MessageTimeout=60
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
NodeName=one,two CPUs=2 RealMemory=400 TmpDisk=1000
PartitionName=all Nodes=ALL Default=YES
END
    if [ "$1" = cgroup ]; then
        printf '%s\n' ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup
    else
        printf '%s\n' ProctrackType=proctrack/linuxproc JobAcctGatherType=jobacct_gather/linux \
            JobAcctGatherFrequency=task=1 JobAcctGatherParams=OverMemoryKill
    fi
}

start_munge() {
    mkdir -p /run/munge /var/lib/munge /var/log/munge
    [ -e /etc/munge/munge.key ] || { mungekey && munged --force; }
}

# Under cgroup v2, slurmd expects the cgroups that systemd would have made.
start_node() {
    if [ "$CGROUP" = v2 ]; then
        mkdir -p "/sys/fs/cgroup/system.slice/$1.service" "/sys/fs/cgroup/system.slice/$1_slurmstepd.scope"
        echo +memory +cpuset +cpu +pids >/sys/fs/cgroup/system.slice/cgroup.subtree_control
        echo "/sys/fs/cgroup/system.slice/$1.service/cgroup.procs" >"/run/$1.cgroup"
    fi
    /opt/on_host.sh "$1" /usr/sbin/slurmd-wlm -N "$1"
    rm -f "/run/$1.cgroup"
}

nodes_are_idle() {
    [ "$(sinfo -h -t idle -o %D 2>/dev/null)" = 2 ]
}

slurm_is_down() {
    ! pidof slurmctld-wlm slurmd-wlm >/dev/null
}

# use_slurm cgroup|polling: how the cluster enforces a job's memory.
use_slurm() {
    [ "${enforcement:-}" != "$1" ] || return 0
    start_hosts
    start_munge
    slurm_is_down || { scontrol shutdown && wait_until slurm_is_down; }
    enforcement=$1
    rm -rf /run/slurm
    mkdir -p /run/slurm/state /run/slurm/one /run/slurm/two
    write_slurm_conf "$1" >/etc/slurm/slurm.conf
    printf '%s\n' ConstrainRAMSpace=yes IgnoreSystemd=yes "CgroupPlugin=cgroup/$CGROUP" >/etc/slurm/cgroup.conf
    slurmctld-wlm -c
    start_node one
    start_node two
    check "Slurm has two nodes, and enforces memory by $1" wait_until nodes_are_idle
    $solver >solver.plain
    printf '#!/bin/sh\nexec %s\n' "$solver" >/home/solver
    chmod +x /home/solver
}

# The first block of shell under that heading.
# shellcheck disable=SC2016 # the backquotes are Markdown
recipe() {
    sed -n "/^## $1\$/,/^\`\`\`\$/p" /opt/spillway/share/doc/spillway/docs/cluster.md |
        sed -n '/^```sh$/,/^```$/{/^```/!p}'
}

# submit TITLE OPTIONS: runs the script on stdin, and leaves its output in `out`.
# Options on the command line replace the script's own, which are for a real cluster.
submit() {
    echo "== $1"
    cat >/home/job.sh
    rm -f /home/*.rec /home/job.out
    wait_until nodes_are_idle
    su user -c "cd /home && PATH=/opt/spillway/bin:/usr/bin:/bin timeout 600 \
        sbatch --quiet --wait --output job.out $2 job.sh"
    status=$?
    cp /home/job.out out
    spillway report --json /home/*.rec >ranks.json 2>/dev/null
    return $status
}

check_finished() {
    check "the job succeeds" [ "$1" -eq 0 ]
    check "it gives the plain answer $2 times" same_answer out solver.plain "$2"
    [ "$1" -eq 0 ] || cat out
}

plain_recipe() {
    recipe Slurm | sed 's/spillway run .* -- //'
}

slurm_kills_a_plain_job() {
    use_slurm cgroup
    kills_before=$(all_kills)
    plain_recipe | submit "The Slurm recipe without Spillway" "$small_job"
    check "the job fails" [ $? -ne 0 ]
    check "the kernel killed it" [ "$(all_kills)" -gt "$kills_before" ]
    check "and Slurm says so" grep -q "oom-kill" out
}

slurm_runs_the_recipe() {
    use_slurm cgroup
    recipe Slurm | submit "The Slurm recipe, with two tasks of 92 MiB on each node of 96" "$small_job"
    check_finished $? 4
    for host in one two; do
        check "both ranks on $host found the cgroup's limit, and spilled" holds 2 ".host == \"$host\" and
            .limit_source == \"cgroup\" and .limit_bytes == (96 | MiB) and
            .peak_spilled_bytes >= (91 | MiB)" ranks.json
    done
    check "the records are named by job and rank" [ "$(echo /home/[0-9]*-[0-3].rec | wc -w)" -eq 4 ]
    check "Slurm's variables are not needed" not grep -q "from Slurm's" out
}

# A script that loads the module as the page does, and then runs the arguments as its lines.
with_module() {
    printf '%s\n' '#!/bin/bash' '. /usr/share/modules/init/bash'
    recipe Module | grep '^module '
    printf '%s\n' "$@"
}

slurm_runs_the_module() {
    use_slurm cgroup
    with_module ./solver "srun ./solver" | submit "The module, in a script and under srun" "-N 2 $small_job"
    check_finished $? 5
    check "Spillway prints nothing" not grep -q "^spillway" out
    with_module "/usr/bin/srun ./solver" | submit "The module with --export=NONE" "--export=NONE --mem=64M"
    check "srun drops it, and the task is killed" grep -q "oom-kill" out
    with_module "export SLURM_EXPORT_ENV=ALL" "/usr/bin/srun ./solver" |
        submit "The same with SLURM_EXPORT_ENV=ALL" "--export=NONE --mem=64M"
    check_finished $? 1
}

slurm_swaps_a_lone_task() {
    use_slurm cgroup
    /opt/tenants cold 24 >plain.out
    swapped="spillway run --record {pid}.rec -- /opt/tenants cold 24"
    printf '%s\n' '#!/bin/sh' "$swapped" "srun $swapped" |
        submit "Arrays that each fit, in a script and as a step's only task" --mem=64M
    check "both answers are the plain one" same_answer out plain.out 2
    check "both were swapped" holds 2 '.swap.evicted_bytes >= (32 | MiB) and .swap.obstacle == null' ranks.json
}

slurm_runs_scalapack() {
    use_slurm cgroup
    printf '%s\n' '#!/bin/sh' "export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp" \
        "srun --mpi=pmix spillway run --scalapack on --record {rank}.rec -- /opt/factor 'pdgetrf 2x1 256 64000 32 0'" |
        submit "ScaLAPACK under srun, with 62 MiB on each node of 64" "-N 2 --mem=64M"
    check "its factors are right" grep -q "^info 0 " out
    check "both ranks spilled, and ran in blocks" holds 2 \
        '.peak_spilled_bytes >= (62 | MiB) and .routines.pdgetrf.written_bytes >= (62 | MiB)' ranks.json
}

# check_limit_from VARIABLES: after the recipe.
check_limit_from() {
    check "the limit came from $1" grep -q "job_limit is 96.0 MiB, from Slurm's $1," out
    check "every rank spilled" holds 4 \
        '.limit_source == "job_limit" and .peak_spilled_bytes >= (91 | MiB)' ranks.json
}

slurm_only_polls() {
    use_slurm polling
    plain_recipe | submit "The recipe without Spillway, where Slurm polls" "$small_job"
    check "Slurm kills it" grep -q "xceeded.* memory limit" out
    recipe Slurm | submit "The recipe, where Slurm polls" "$small_job"
    check_finished $? 4
    check_limit_from SLURM_MEM_PER_NODE
    recipe Slurm | sed 's/--mem=60G/--mem-per-cpu=48M/' |
        submit "The same with --mem-per-cpu" "--ntasks-per-node=2 --tmp=100M"
    check_finished $? 4
    check_limit_from "SLURM_MEM_PER_CPU x SLURM_CPUS_ON_NODE"
    # shellcheck disable=SC2016 # the job expands this
    with_module 'export SPILLWAY_JOB_LIMIT=${SLURM_MEM_PER_NODE}M' "srun ./solver" |
        submit "The module, where Slurm polls" "-N 2 $small_job"
    check_finished $? 4
}

topic slurm slurm_kills_a_plain_job slurm_runs_the_recipe slurm_runs_the_module \
    slurm_swaps_a_lone_task slurm_runs_scalapack slurm_only_polls
