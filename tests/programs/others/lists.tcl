# Tcl keeps its objects in an allocator of its own, on top of malloc.
proc main {} {
    for {set i 0} {$i < 300000} {incr i} {
        lappend rows [list $i [string repeat "row $i " 12]]
    }
    set sum 0
    foreach row $rows {
        set sum [zlib crc32 [lindex $row 1] $sum]
    }
    puts $sum
}
main
