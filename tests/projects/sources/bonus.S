    .section .rodata
    .globl bonus
    .balign 4
bonus:
    .long 7
    .section .note.GNU-stack, "", %progbits
