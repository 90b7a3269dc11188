# A long string that grows, and that a child changes.
my $s = "ab" x 6e6;
$s .= "c" x 1000 for 1 .. 2000;
if (!fork) { $s =~ tr/a/z/; exit 1 }
wait;
print $? >> 8, " ", length $s, " ", ($s =~ tr/a//), " ", `echo shell`;
exit 7;
