"""A module's types, as far as they decide what an operand is and whether a call is direct.

It matches `parseTypeTableBody` in LLVM 22's Bitcode/Reader/BitcodeReader.cpp.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from blockfreq.graph.adjacency import NONE
from blockfreq.ir.bitcode.bitstream import BLOCK, END, Cursor
from blockfreq.ir.bitcode.codes import TypeCode
from blockfreq.ir.instructions import Type, Value
from blockfreq.ir.reals import FLOAT_BITS

FLOAT_TYPES: Final = {
    TypeCode.HALF: "half",
    TypeCode.BFLOAT: "bfloat",
    TypeCode.FLOAT: "float",
    TypeCode.DOUBLE: "double",
    TypeCode.X86_FP80: "x86_fp80",
    TypeCode.FP128: "fp128",
    TypeCode.PPC_FP128: "ppc_fp128",
}
_MAX_INTEGER_BITS: Final = 1 << 24  # LLVM's own bound, at its most generous


@final
class Types:
    """The types of a module. Typed pointers are read as opaque ones, as LLVM 22 reads them."""

    def __init__(self) -> None:
        self.count: i64 = 0  # of the file's own
        self.code = vec[i64]()  # by type, as are the next three
        self.category = vec[i64]()  # a `Type`
        self.size = vec[i64]()  # bits, lanes, length or address space; 1 if variadic or packed
        self.first_member = vec[i64]([0])
        self.members = vec[i64]()  # elements, fields, or a function's result and parameters
        self.has_pointer_vectors = False
        self.pointer: i64 = NONE
        self.boolean: i64 = NONE
        self.int32: i64 = NONE
        self.opaque: i64 = NONE  # for tokens, and whatever else no rule looks into
        self._derived: dict[tuple[int, int, int], int] = {}
        self._shapes: list[int] = []

    def read(self, block: Cursor) -> None:
        if len(self.code):
            raise block.damaged("a module has two type tables")
        declared: i64 = 0
        while (code := block.next()) != END:
            if code == TypeCode.COUNT:
                declared = block.field(0)
            elif code != BLOCK and code != TypeCode.STRUCT_NAME:
                self._read_type(block, code)
        self.count = len(self.code)
        if self.count != declared:
            raise block.unknown("the layout of the type table")
        for member in self.members:
            if member < 0 or member >= declared:
                raise block.damaged("a type is made of one that does not exist")
        self.pointer = self._add(TypeCode.POINTER, Type.POINTER, 0)
        self.boolean = self._add(TypeCode.INTEGER, Type.INTEGER, 1)
        self.int32 = self._add(TypeCode.INTEGER, Type.INTEGER, 32)
        self.opaque = self._add(TypeCode.TOKEN, Type.OTHER, 0)

    def _read_type(self, record: Cursor, code: i64) -> None:
        if code == TypeCode.FUNCTION or code == TypeCode.STRUCT or code == TypeCode.NAMED_STRUCT:
            record.field(1 if code == TypeCode.FUNCTION else 0)
            for number in range(1, record.count):
                self.members = append(self.members, record.fields[number])
            self._add(code, Type.OTHER, record.fields[0])
        elif code == TypeCode.POINTER:
            self._add(code, Type.POINTER, record.field(0))
        elif code == TypeCode.TYPED_POINTER:
            self._add(TypeCode.POINTER, Type.POINTER, record.field(1) if record.count > 1 else 0)
        elif code == TypeCode.ARRAY:
            self.members = append(self.members, record.field(1))
            self._add(code, Type.OTHER, record.fields[0])
        elif code == TypeCode.VECTOR:
            element = record.index(1, len(self.code))
            self.has_pointer_vectors |= self.category[element] == Type.POINTER
            self.members = append(self.members, element)
            self._add(code, Type.VECTOR, record.index(0, 1 << 32))
        elif code == TypeCode.INTEGER:
            if record.index(0, _MAX_INTEGER_BITS) == 0:
                raise record.damaged("an integer type has no bits")
            self._add(code, Type.INTEGER, record.fields[0])
        elif code in FLOAT_TYPES:
            self._add(code, Type.FLOAT, FLOAT_BITS[FLOAT_TYPES[code]])
        else:
            self._add(code, Type.VOID if code == TypeCode.VOID else Type.OTHER, 0)

    def _add(self, code: i64, category: i64, size: i64) -> i64:
        self.code = append(self.code, code)
        self.category = append(self.category, category)
        self.size = append(self.size, size)
        self.first_member = append(self.first_member, len(self.members))
        return len(self.code) - 1

    def member_count(self, type: i64) -> i64:
        return self.first_member[type + 1] - self.first_member[type]

    def member(self, type: i64, number: i64) -> i64:
        return self.members[self.first_member[type] + number]

    def function(self, record: Cursor, number: i64) -> i64:
        """Return the function type that a field names."""
        type = record.index(number, self.count)
        if self.code[type] != TypeCode.FUNCTION:
            raise record.damaged("a function or call has the type of something else")
        return type

    def describe(self, type: i64) -> str:
        """Describe a type's outermost level, in words that do not depend on the file."""
        return f"{self.code[type]}:{self.size[type]}:{self.member_count(type)}"

    def is_empty(self, type: i64) -> bool:
        """Whether it is an array of no elements, such as C's `extern char end[]`."""
        return self.code[type] == TypeCode.ARRAY and self.size[type] == 0

    def scalar(self, type: i64) -> i64:
        """Return a vector's element type, or any other type as it is."""
        return self.member(type, 0) if self.category[type] == Type.VECTOR else type

    def like(self, model: i64, element: i64) -> i64:
        """Return `element`, or a vector of it with as many lanes as `model` has."""
        if self.category[model] != Type.VECTOR:
            return element
        return self._derive(TypeCode.VECTOR, Type.VECTOR, self.size[model], [element])

    def with_flag(self, type: i64) -> i64:
        """Return `{type, i1}`, which `cmpxchg` yields."""
        return self._derive(TypeCode.STRUCT, Type.OTHER, 0, [type, self.boolean])

    def _derive(self, code: i64, category: i64, size: i64, members: list[int]) -> i64:
        key = (int(code), int(size), members[0])
        if key not in self._derived:
            for member in members:
                self.members = append(self.members, member)
            self._derived[key] = self._add(code, category, size)
        return self._derived[key]

    def same(self, one: i64, other: i64) -> bool:
        """Whether two of the file's types are one type once pointers have no pointee."""
        if one == other:
            return True
        if not self._shapes:
            self._number_shapes()
        return self._shapes[one] == self._shapes[other]

    def _number_shapes(self) -> None:
        # Only a named struct can be used before it is defined, and it equals nothing but itself.
        self._shapes = shapes = list(range(self.count))
        first_with: dict[tuple[int, ...], int] = {}
        for type in range(self.count):
            code = self.code[type]
            if code == TypeCode.POINTER or (
                self.member_count(type) and code != TypeCode.NAMED_STRUCT
            ):
                members = self.members[self.first_member[type] : self.first_member[type + 1]]
                shape = (code, self.size[type], *[shapes[member] for member in members])
                shapes[type] = first_with.setdefault(shape, type)

    def value(self, kind: i64, type: i64, index: i64 = NONE) -> Value:
        """Return an operand of this type."""
        category = self.category[type]
        sized = category != Type.POINTER and category != Type.OTHER
        return Value(kind, category, self.size[type] if sized else 0, index)
