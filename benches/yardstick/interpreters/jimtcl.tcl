# Ranks the words of a text and computes its Fletcher checksum.
proc rank {text} {
    set counts [dict create]
    foreach word [split $text " \n"] {
        dict incr counts [string toupper $word]
    }
    set rows {}
    foreach word [dict keys $counts] {
        lappend rows [list [dict get $counts $word] $word]
    }
    lrange [lsort -decreasing $rows] 0 9
}

proc checksum {text} {
    set low 0
    set high 0
    for {set i 0} {$i < [string length $text]} {incr i} {
        scan [string index $text $i] %c code
        set low [expr {($low + $code) % 255}]
        set high [expr {($high + $low) % 255}]
    }
    expr {$high << 8 | $low}
}

set text [[open text] read]
puts [rank $text]
puts [checksum $text]
