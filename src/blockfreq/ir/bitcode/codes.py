"""The numbers by which bitcode names its blocks and records, from LLVM's `LLVMBitCodes.h`."""

from typing import Final


class BlockId:
    INFO: Final = 0
    MODULE: Final = 8
    ATTRIBUTE_LISTS: Final = 9
    ATTRIBUTE_GROUPS: Final = 10
    CONSTANTS: Final = 11
    FUNCTION: Final = 12
    IDENTIFICATION: Final = 13
    NAMES: Final = 14
    METADATA: Final = 15
    ATTACHMENTS: Final = 16
    TYPES: Final = 17
    USE_LISTS: Final = 18
    METADATA_KINDS: Final = 22
    STRING_TABLE: Final = 23


class ModuleCode:
    VERSION: Final = 1
    TRIPLE: Final = 2
    VARIABLE: Final = 7
    FUNCTION: Final = 8
    ALIAS: Final = 14
    SOURCE_FILENAME: Final = 16
    IFUNC: Final = 18


class TypeCode:
    COUNT: Final = 1
    VOID: Final = 2
    FLOAT: Final = 3
    DOUBLE: Final = 4
    LABEL: Final = 5
    OPAQUE: Final = 6
    INTEGER: Final = 7
    TYPED_POINTER: Final = 8
    HALF: Final = 10
    ARRAY: Final = 11
    VECTOR: Final = 12
    X86_FP80: Final = 13
    FP128: Final = 14
    PPC_FP128: Final = 15
    METADATA: Final = 16
    STRUCT: Final = 18
    STRUCT_NAME: Final = 19
    NAMED_STRUCT: Final = 20
    FUNCTION: Final = 21
    TOKEN: Final = 22
    BFLOAT: Final = 23
    POINTER: Final = 25


class ConstantCode:
    SET_TYPE: Final = 1
    NULL: Final = 2
    UNDEF: Final = 3
    INTEGER: Final = 4
    WIDE_INTEGER: Final = 5
    FLOAT: Final = 6
    AGGREGATE: Final = 7
    BINARY: Final = 10
    CAST: Final = 11
    OLD_GEP: Final = 12
    SELECT: Final = 13
    COMPARE: Final = 17
    OLD_INBOUNDS_GEP: Final = 20
    BLOCK_ADDRESS: Final = 21
    OLD_INRANGE_GEP: Final = 24
    UNARY: Final = 25
    POISON: Final = 26
    DSO_LOCAL_EQUIVALENT: Final = 27
    NO_CFI: Final = 29
    INRANGE_GEP: Final = 31
    GEP: Final = 32


class FunctionCode:
    BLOCK_COUNT: Final = 1
    BINARY: Final = 2
    CAST: Final = 3
    EXTRACTELEMENT: Final = 6
    INSERTELEMENT: Final = 7
    SHUFFLEVECTOR: Final = 8
    RET: Final = 10
    BR: Final = 11
    SWITCH: Final = 12
    INVOKE: Final = 13
    UNREACHABLE: Final = 15
    PHI: Final = 16
    ALLOCA: Final = 19
    LOAD: Final = 20
    VA_ARG: Final = 23
    EXTRACTVALUE: Final = 26
    INSERTVALUE: Final = 27
    COMPARE: Final = 28
    SELECT: Final = 29
    INDIRECTBR: Final = 31
    SAME_LOCATION: Final = 33
    CALL: Final = 34
    LOCATION: Final = 35
    FENCE: Final = 36
    OLD_ATOMICRMW: Final = 38
    RESUME: Final = 39
    ATOMIC_LOAD: Final = 41
    GEP: Final = 43
    STORE: Final = 44
    ATOMIC_STORE: Final = 45
    CMPXCHG: Final = 46
    LANDINGPAD: Final = 47
    CLEANUPRET: Final = 48
    CATCHRET: Final = 49
    CATCHPAD: Final = 50
    CLEANUPPAD: Final = 51
    CATCHSWITCH: Final = 52
    OPERAND_BUNDLE: Final = 55
    UNARY: Final = 56
    CALLBR: Final = 57
    FREEZE: Final = 58
    ATOMICRMW: Final = 59
    BLOCK_ADDRESS_USERS: Final = 60
    FIRST_DEBUG_RECORD: Final = 61
    LAST_DEBUG_RECORD: Final = 66


class MetadataCode:
    VALUE: Final = 2
    TUPLE: Final = 3
    NAME: Final = 4
    DISTINCT_TUPLE: Final = 5
    KIND: Final = 6
    LOCATION: Final = 7
    NAMED_LIST: Final = 10
    FILE: Final = 16
    SUBPROGRAM: Final = 21
    LEXICAL_BLOCK: Final = 22
    LEXICAL_BLOCK_FILE: Final = 23
    STRINGS: Final = 35
    DECLARATION_ATTACHMENT: Final = 36
    INDEX_OFFSET: Final = 38
    INDEX: Final = 39
    LAST_KNOWN: Final = 49
