<?php
// Holds about 150 MiB of strings, with the help of a shared extension, and prints their digest.
$records = [];
for ($i = 0; $i < 36000; $i++) {
    $records[] = str_repeat(mb_strtoupper(md5("$i")), 120);
    if ($i % 100 == 0) usleep(1000);
}
$digest = hash_init("crc32b");
foreach ($records as $record) hash_update($digest, $record);
echo hash_final($digest), "\n";
