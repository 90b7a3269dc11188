# The page's style and scripts are assembled into the command.
$(call objects,tools/report/report_html.c): $(wildcard tools/report/page/*)
