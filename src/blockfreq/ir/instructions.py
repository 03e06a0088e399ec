"""One instruction, decoded on demand: as much of it as the analyses ask for, and no more."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.addresses import Address

# In the order of `Op`: terminators, binary operators, casts, and the rest.
OPCODE_NAMES: Final = tuple(
    """
    ret br switch indirectbr invoke resume unreachable cleanupret catchret catchswitch callbr
    add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem
    trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast
    addrspacecast ptrtoaddr
    icmp fcmp phi call select load store alloca getelementptr fneg freeze fence cmpxchg atomicrmw
    va_arg extractelement insertelement shufflevector extractvalue insertvalue landingpad
    catchpad cleanuppad unknown
    """.split()  # noqa: SIM905
)


class Op:
    """Opcodes. They are plain integers, not an enum, so that compiled code compares constants."""

    RET: Final = 0
    BR: Final = 1
    SWITCH: Final = 2
    INDIRECTBR: Final = 3
    INVOKE: Final = 4
    RESUME: Final = 5
    UNREACHABLE: Final = 6
    CLEANUPRET: Final = 7
    CATCHRET: Final = 8
    CATCHSWITCH: Final = 9
    CALLBR: Final = 10
    ADD: Final = 11
    SUB: Final = 12
    MUL: Final = 13
    UDIV: Final = 14
    SDIV: Final = 15
    UREM: Final = 16
    SREM: Final = 17
    SHL: Final = 18
    LSHR: Final = 19
    ASHR: Final = 20
    AND: Final = 21
    OR: Final = 22
    XOR: Final = 23
    FADD: Final = 24
    FSUB: Final = 25
    FMUL: Final = 26
    FDIV: Final = 27
    FREM: Final = 28
    TRUNC: Final = 29
    ZEXT: Final = 30
    SEXT: Final = 31
    FPTOUI: Final = 32
    FPTOSI: Final = 33
    UITOFP: Final = 34
    SITOFP: Final = 35
    FPTRUNC: Final = 36
    FPEXT: Final = 37
    PTRTOINT: Final = 38
    INTTOPTR: Final = 39
    BITCAST: Final = 40
    ADDRSPACECAST: Final = 41
    PTRTOADDR: Final = 42
    ICMP: Final = 43
    FCMP: Final = 44
    PHI: Final = 45
    CALL: Final = 46
    SELECT: Final = 47
    LOAD: Final = 48
    STORE: Final = 49
    ALLOCA: Final = 50
    GETELEMENTPTR: Final = 51
    FNEG: Final = 52
    FREEZE: Final = 53
    FENCE: Final = 54
    CMPXCHG: Final = 55
    ATOMICRMW: Final = 56
    VA_ARG: Final = 57
    EXTRACTELEMENT: Final = 58
    INSERTELEMENT: Final = 59
    SHUFFLEVECTOR: Final = 60
    EXTRACTVALUE: Final = 61
    INSERTVALUE: Final = 62
    LANDINGPAD: Final = 63
    CATCHPAD: Final = 64
    CLEANUPPAD: Final = 65
    UNKNOWN: Final = 66

    LAST_TERMINATOR: Final = CALLBR
    FIRST_BINARY: Final = ADD
    LAST_BINARY: Final = FREM
    FIRST_CAST: Final = TRUNC
    LAST_CAST: Final = PTRTOADDR


class Trait:
    """Bits that describe a call. `COLD` and `NORETURN` count on the call or on its callee.

    Whether a call is direct costs more to find out: ask `Body.is_direct`.
    """

    COLD: Final = 1
    NORETURN: Final = 2


class Type:
    """The classes of type that rules tell apart."""

    OTHER: Final = 0
    VOID: Final = 1
    INTEGER: Final = 2
    POINTER: Final = 3
    FLOAT: Final = 4
    VECTOR: Final = 5


class Kind:
    """What an operand is."""

    INSTRUCTION: Final = 0  # `index` is its id
    ARGUMENT: Final = 1  # `index` is its position
    OTHER: Final = 2  # metadata, or something that a reader does not know
    ASSEMBLY: Final = 3
    # The rest are constants.
    INTEGER: Final = 4  # `number` is its signed value, so `i1 true` is -1
    FLOAT: Final = 5  # `real` is its value
    NULL: Final = 6  # the null pointer
    UNDEFINED: Final = 7  # `undef` or `poison`, as `text` says
    GLOBAL: Final = 8  # `text` is its name; a pointer-to-pointer `bitcast` is looked through
    CONSTANT: Final = 9  # any other; `text` is equal for equal constants from one kind of reader


@final
class Value:
    """An operand, with its type."""

    def __init__(
        self,
        kind: i64,
        type: i64,
        bits: i64,
        index: i64 = NONE,
        number: int = 0,
        real: float = 0.0,
        text: str = "",
    ) -> None:
        self.kind = kind
        self.type = type
        self.bits = bits  # the width of an integer or float type, or the lanes of a vector
        self.index = index
        self.number = number
        self.real = real
        self.text = text
        self.address: Address | None = None  # of a `CONSTANT` pointer, where it is plain

    def is_constant(self) -> bool:
        return self.kind >= Kind.INTEGER


@final
class Instruction:
    """`operands` holds these, and is empty for other opcodes. Successors are in the `Cfg`.

    ret: the value, if any            br: the condition, if any
    switch: the condition, then each case's value
    call, invoke, callbr: the arguments, with the called value in `callee`
    phi: the incoming values, with their blocks in `incoming`
    store: the value, the address     load, indirectbr: the address
    cmpxchg, atomicrmw: the address, then the values
    binary operators, casts, compares, select, freeze, fneg, getelementptr, and the vector and
    aggregate instructions: their value operands, in textual order
    """

    def __init__(
        self,
        opcode: i64,
        operands: list[Value],
        predicate: str = "",
        callee: Value | None = None,
        incoming: list[int] | None = None,
    ) -> None:
        self.opcode = opcode
        self.operands = operands
        self.predicate = predicate  # of a compare, as text spells it: "eq", "uno"
        self.callee = callee
        self.incoming = incoming


def as_signed(number: int, bits: int) -> int:
    """Return the low `bits` of a number as `Value.number` holds them: in two's complement."""
    sign = 1 << (bits - 1)
    return (number & (sign - 1)) - (number & sign)
