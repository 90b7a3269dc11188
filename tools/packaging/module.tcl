
module-whatis "Spillway $version: lets a job that would be killed for memory finish"

proc ModulesHelp {} {
    puts stderr "Preloads Spillway into every program that you start. Large arrays go to disk"
    puts stderr "when they would not fit in the job's memory. See: man spillway"
}

conflict spillway

# The system's own folders must keep their place in PATH.
if {$bindir ni {/usr/bin /usr/local/bin}} {
    prepend-path PATH $bindir
}

if {[regexp {[ :$]} $library]} {
    if {[module-info mode load]} {
        puts stderr "spillway: LD_PRELOAD can't hold the path $library, so nothing is preloaded."
        puts stderr "  Fix: start programs with spillway run, or install it in another folder."
    }
} else {
    prepend-path LD_PRELOAD $library
}

# Programs that nobody asked about must print nothing new.
setenv SPILLWAY_STATS off
