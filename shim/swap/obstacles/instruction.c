#include "shim/swap/obstacles/internal.h"

#include <string.h>

/*
 * What follows each opcode, in the rows of the opcode maps: m for a ModRM byte, b, w and z for an
 * immediate of one, two and two or four bytes, and B and Z for ModRM with b and z. The rest are v
 * for an immediate as wide as its register, a for an address, e for `enter`, and t for ModRM with
 * an immediate only in `test`.
 */
static const char operands[] = "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "................"
                               "................"
                               "...m....zZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZ.Bmmmmmmmmmmmm"
                               "................"
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw...BZe.w..b.."
                               "mmmm....mmmmmmmm"
                               "bbbbbbbbzz.b...."
                               "......tt......mm"
                               /* after 0f */
                               "mmmm.........m.B"
                               "mmmmmmmmmmmmmmmm"
                               "mmmm....mmmmmmmm"
                               "................"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mmmmmmmm"
                               "zzzzzzzzzzzzzzzz"
                               "mmmmmmmmmmmmmmmm"
                               "...mBm.....mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";

enum { PREFIXES_MOST = 12, REX_B = 1, REX_R = 4, REX_W = 8 };

static int64_t take_signed(const unsigned char **at, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, *at, bytes);
    *at += bytes;
    const uint64_t sign = bytes ? UINT64_C(1) << (8 * bytes - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static char operands_in_map(unsigned map, unsigned char opcode)
{
    if (map == 1)
        return operands[OPCODE_ESCAPED + opcode];
    return map == 3 ? 'B' : 'm';
}

/* Returns the letter for what follows. */
static char take_opcode(const unsigned char **at, unsigned *opcode)
{
    const unsigned char *code = *at;
    size_t bytes = 2;
    unsigned map = 1;
    if (code[0] == 0xc5) {
        bytes = 3;
    } else if (code[0] == 0xc4 || code[0] == 0x62) {
        bytes = code[0] == 0xc4 ? 4 : 5;
        map = code[1] & 7U;
    } else if (code[0] != 0x0f) {
        *opcode = *(*at)++;
        return operands[*opcode];
    } else if (code[1] == 0x38 || code[1] == 0x3a) {
        bytes = 3;
        map = code[1] == 0x38 ? 2 : 3;
    }
    *opcode = bytes == 2 ? OPCODE_ESCAPED + code[1] : OPCODE_OTHER;
    *at += bytes;
    return operands_in_map(map, code[bytes - 1]);
}

static void take_modrm(const unsigned char **at, unsigned rex, struct instruction *instruction)
{
    const unsigned modrm = *(*at)++;
    const unsigned mode = modrm >> 6;
    const unsigned base = mode != 3 && (modrm & 7U) == 4 ? *(*at)++ & 7U : modrm & 7U;
    instruction->reg = (modrm >> 3 & 7U) | ((rex & REX_R) ? 8 : 0);
    instruction->rm = base | ((rex & REX_B) ? 8 : 0);
    instruction->is_memory = mode != 3;
    const bool is_long = mode == 2 || (mode == 0 && base == 5);
    instruction->displacement = (int32_t)take_signed(at, is_long ? 4 : mode == 1);
}

static size_t immediate_bytes(char kind, const struct instruction *instruction, unsigned rex,
                              bool is_short)
{
    const size_t usual = is_short && !(rex & REX_W) ? 2 : 4;
    switch (kind) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return (rex & REX_W) ? 8 : usual;
    case 'a':
        return 8;
    case 't':
        if (instruction->reg % 8 > 1)
            return 0;
        return instruction->opcode == 0xf6 ? 1 : usual;
    default:
        return 0;
    }
}

struct instruction instruction_decode(const unsigned char *code)
{
    static const unsigned char prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                             0x66, 0x67, 0xf0, 0xf2, 0xf3};
    const unsigned char *at = code;
    bool is_short = false;
    for (; at < code + PREFIXES_MOST && memchr(prefixes, *at, sizeof prefixes); at++)
        is_short = is_short || *at == 0x66;
    const unsigned rex = *at >> 4 == 4 ? *at++ : 0;
    struct instruction instruction = {0};
    const char kind = take_opcode(&at, &instruction.opcode);
    instruction.reg = (instruction.opcode & 7U) | ((rex & REX_B) ? 8 : 0);
    if (strchr("mBZt", kind))
        take_modrm(&at, rex, &instruction);
    instruction.immediate = take_signed(&at, immediate_bytes(kind, &instruction, rex, is_short));
    instruction.bytes = (size_t)(at - code);
    return instruction;
}
