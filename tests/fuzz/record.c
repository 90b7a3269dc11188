/* libFuzzer's input is a list of edits to a real record. */
#include "tests/unit/made_record.h"

int LLVMFuzzerTestOneInput(const uint8_t *edits, size_t edit_bytes);

int LLVMFuzzerTestOneInput(const uint8_t *edits, size_t edit_bytes)
{
    static unsigned char *whole;
    static size_t bytes;
    if (!whole)
        whole = made_record(&bytes);
    show_spoilt_record(whole, bytes, edits, edit_bytes, -1);
    return 0;
}
