<?php
// PHP maps its heap itself, and opens its extensions with RTLD_DEEPBIND.
$rows = [];
for ($i = 0; $i < 250000; $i++) {
    $rows[] = ["number" => $i, "name" => str_repeat("row $i ", 8)];
}
$text = "";
foreach ($rows as $row) {
    $text .= $row["name"];
}
echo crc32($text), " ", crc32(iconv("UTF-8", "UTF-16LE", substr($text, 0, 4 << 20))), "\n";
