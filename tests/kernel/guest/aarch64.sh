# shellcheck shell=dash
# The cases of `make test-aarch64`, whose guest has the cross build.

passes() {
    (cd /opt && TMPDIR=/var/tmp timeout 900 "$1") >out 2>&1 || { tail -n 30 out && false; }
}

units_pass() {
    echo "== The unit tests"
    for unit in /opt/units/*; do
        check "${unit##*/}" passes "$unit"
    done
}

# At its own size, the emulated arithmetic would take hours. The demo checks its own outcome.
demo_finishes() {
    echo "== The demo, with matrices of 59 MiB"
    sed -i -e 's/^order=.*/order=1600/' -e 's/^data_limit_mib=.*/data_limit_mib=48/' \
        -e 's/^limit_mib=.*/limit_mib=40/' /opt/tools/demo/demo.sh
    PATH=/usr/bin:$PATH bash /opt/tools/demo/demo.sh /opt/spillway/bin/spillway >out 2>&1
    check "it runs to its end" [ $? -eq 0 ]
    cat out
    check "both runs under Spillway are right" [ "$(grep -c "The answer is right" out)" -eq 2 ]
    check "the one under --limit ran in blocks" grep -q "dgemm .* 1 blocked" out
    check "the summary names the allocation's line" grep -q "product.f90:[0-9]" out
}

spills_with_no_pause() {
    /opt/tenants workers 64 >plain.out
    begin no_pause "Forked workers in a cgroup, on a processor that has no pause" 48
    limited "$PRELOAD SPILLWAY_STATS=stats.json /opt/tenants workers 64" >out
    check "their answer is the plain one" same_answer out plain.out
    check "nothing is killed" [ "$(kills)" -eq 0 ]
    check "the array spilled, and the statistics say why nothing was swapped" holds 1 \
        '.peak_spilled_bytes >= (64 | MiB) and .swap.obstacle == "processor"' stats.json
}

topic aarch64 units_pass demo_finishes spills_with_no_pause
