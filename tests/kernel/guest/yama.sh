# shellcheck shell=dash
# The pause for an ordinary user, whom Yama restricts. The guest starts with its scope at 1.

# Runs a command as that user in the case's cgroup, with its statistics in /tmp/yama.json.
limited_as_user() {
    rm -f yama.json
    limited "/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups env $PRELOAD SPILLWAY_STATS=yama.json $*"
}

yama_allows_the_pause() {
    /opt/habits objects 160 >plain.out
    begin yama "An ordinary user's small objects, where Yama lets only an ancestor trace"
    # shellcheck disable=SC2016 # the inner shell expands this
    su user -c 'cat /proc/$$/mem; exit' 2>errors
    check "a child can't trace its parent" grep -q "/mem.*Permission denied" errors
    limited_as_user "/opt/habits objects 160" >out
    check "its answer is the plain one" cmp out plain.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
    check "it was swapped" holds 1 '.swap.evicted_bytes >= (64 | MiB) and .swap.obstacle == null' yama.json

    /opt/tenants workers 64 >plain.out
    begin yama_workers "The same user's forked workers, which each need a helper of their own" 48
    limited_as_user "/opt/tenants workers 64" >out
    check "their answer is the plain one" same_answer out plain.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
    check "the fork copied nothing" holds 1 '.counters.fork_copied_bytes == 0 and .swap.pauses > 0 and .peak_spilled_bytes > 0' yama.json
}

yama_forbids_the_pause() {
    /opt/tenants cold 24 >plain.out
    begin yama_strict "An ordinary user's arrays, where Yama lets only root trace" 64
    echo 2 >/proc/sys/kernel/yama/ptrace_scope
    limited_as_user "/opt/tenants cold 24" >out
    su user -c "/opt/spillway/bin/spillway doctor" >doctor.out
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    check "its answer is the plain one" same_answer out plain.out
    check "it spilled with no pause, and says why" holds 1 \
        '.swap.pauses == 0 and .swap.obstacle == "ptrace" and .peak_spilled_bytes > 0' yama.json
    check "the doctor names Yama" grep -q "Yama forbids a pause" doctor.out
}

topic yama yama_allows_the_pause yama_forbids_the_pause
