/* The page is the JSON report, and a script that draws it. Names reach the page only as data. */
#include "tools/report/report.h"

#include <string.h>

/* tools/report.mk rebuilds this file when one of them changes. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(page_style, "tools/report/page/style.css");
EMBED(page_parts, "tools/report/page/parts.js");
EMBED(page_charts, "tools/report/page/charts.js");
EMBED(page_curve, "tools/report/page/curve.js");
EMBED(page_main, "tools/report/page/main.js");

static void add(struct output *out, const char *text)
{
    output_bytes(out, text, strlen(text));
}

void report_write_html(struct output *out, const struct run *run, struct what_if what_if)
{
    add(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
             "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
             "<title>Spillway report</title>\n<style>\n");
    add(out, page_style);
    add(out, "</style>\n<body>\n<noscript>This page needs JavaScript. spillway report prints the "
             "same as text.</noscript>\n<main></main>\n"
             "<script id=\"data\" type=\"application/json\">\n");
    report_write_json(out, run, what_if);
    add(out, "</script>\n<script>\n\"use strict\";\n");
    add(out, page_parts);
    add(out, page_charts);
    add(out, page_curve);
    add(out, page_main);
    add(out, "</script>\n</body>\n</html>\n");
}
