"""The little that MIR's reader must know of opcodes, from LLVM 22's `MCInstrInfo`."""

from __future__ import annotations

from typing import Final

# These emit no code. All targets share them.
DEBUG_OPCODES: Final = frozenset(
    b"DBG_INSTR_REF DBG_LABEL DBG_PHI DBG_VALUE DBG_VALUE_LIST PSEUDO_PROBE".split()
)
META_OPCODES: Final = DEBUG_OPCODES.union(
    b"""
    ARITH_FENCE BUNDLE CFI_INSTRUCTION CONVERGENCECTRL_ANCHOR CONVERGENCECTRL_ENTRY
    CONVERGENCECTRL_GLUE CONVERGENCECTRL_LOOP EH_LABEL FAKE_USE GC_LABEL IMPLICIT_DEF
    JUMP_TABLE_DEBUG_INFO KILL LIFETIME_END LIFETIME_START MEMBARRIER
    """.split()
)

# Control never falls through these, on any target that has them. A star stands for any ending.
_BARRIERS: Final = b"""
    AUTH* B B16_MM BA BALC* BAL_BR* BAU_1r BC16_MMR6 BCCCTR BCCCTR8 BCCTR BCCTR8* BCCTRn
    BCFDari* BCFDazi* BCFLari* BCFLazi* BCFSari* BCFSazi* BCFWari* BCFWazi* BCTR8 BC_MMR6 BI
    BIND* BLR8 BR BRA BRA16 BRA32 BRA8 BRAA* BRAB* BRANCH* BRBU* BRCC* BRCFDa* BRCFLa* BRCFSa*
    BRCFWa* BREAK_N BRFU* BRIND* BRR BRU_1r BRX_END BR_JT* BR_JumpTable BR_S BR_TABLE* BSM BX
    BX_RET BX_pred B_MM Bi Bimm* Bm Br CATCHRET* CLEANUPRET* CLRSR_branch* CPSE C_J C_JR CallBR
    CallJG DEBUG* DRET DRPS EH_RETURN* EH_SjLj_LongJmp* EH_SjLj_SetJmp EH_SjLj_Setup_Dispatch
    EIJMP END_FUNCTION* ERETAA ERETAB ERet FALLTHROUGH* FARJMP* GOTO
    G_AMDGPU_WHOLE_WAVE_FUNC_RETURN G_BR G_BRINDIRECT G_BRJT IJMP INDIRECT_THUNK_TCRETURN* IRET*
    Int_eh* J J2_jump J2_jumpr JG JIC JIC64 JIC_MMR6 JMP JMP16m* JMP16r* JMP32j JMP32m* JMP32r*
    JMP64m* JMP64r* JMPL* JMP_1 JMP_2 JMP_4 JMPk JR JR64 JRADDIUSP JRC16_MM JRCADDIUSP_MMR6
    JR_HB* JR_MM JUMP JX J_MM JalB16 JrRa16 JrcRa16 JrcRx16 L4_return LDMIA_RET LRET* MIPSeh*
    MNRET MOVPCLR MOVPCRX MRET OpBranch* OpSwitch PS_jmpret* PS_tailcall* PseudoB* PseudoCALL30
    PseudoCALL36 PseudoCALLReg PseudoDESC_CALL PseudoIndirectBranch* PseudoIndirectHazardBranch*
    PseudoIndrectHazardBranch* PseudoJIRL_TAIL PseudoJump PseudoLA_TLS_DESC_LARGE PseudoLongBEQ*
    PseudoLongBGE* PseudoLongBLT* PseudoLongBNE* PseudoLongQC* PseudoRET PseudoReturn*
    PseudoTAIL* PseudoTLSDESCCall QC_C_MILEAVERET QC_C_MNRET QC_C_MRET QC_E_J
    RESTORE_DEALLOC_RET* RET RET16 RET32 RET64 RETAA* RETAB* RETHROW* RETI* RETL RETSP* RETT*
    RETURN_S RETW* RET_CALL RET_CALL_INDIRECT* RET_CALL_S RET_N RET_ReallyLR RJMPk RTE RTS
    RetRA* Return* SBICAb SBISAb SBRCRrB SBRSRrB SETSR_branch* SI_CS* SI_RETURN* SI_TCRETURN*
    SI_WHOLE_WAVE_FUNC_RETURN SRET SUBS_PC_LR S_ADD_PC* S_BRANCH* S_CODE* S_ENDPGM* S_SETPC*
    SpeculationBarrierISBDSBEndBB SpeculationBarrierSBEndBB TA5 TAILB* TAILCALL* TAILJMPd
    TAILJMPd64 TAILJMPj TAILJMPm* TAILJMPq TAILJMPr* TAIL_CALL* TCRETURN_HIPE32ri TCRETURN_WIN*
    TCRETURNai* TCRETURNdi TCRETURNdi64 TCRETURNdi8 TCRETURNj TCRETURNmi* TCRETURNq TCRETURNri*
    THROW* UNREACHABLE* WAITEU_0R t2B t2BR_JT t2BXJ t2Int* t2LDMIA_RET t2RFEDB* t2RFEIA*
    t2SUBS_PC_LR t2SpeculationBarrierISBDSBEndBB t2SpeculationBarrierSBEndBB t2TBB* t2TBH* tB
    tBRIND tBR_JTr tBX tBXNS* tBX_RET* tBfar tInt* tPOP_RET tTAILJMP* tTBB_JT tTBH_JT
    RETQ
""".split()
_NAMES: Final = frozenset(_BARRIERS)
_STEMS: Final = tuple(name[:-1] for name in _BARRIERS if name.endswith(b"*"))

# The same name is no barrier on some other target. Triples are given by how they start.
_X86: Final = ("x86", "i386", "i486", "i586", "i686")
_POWERPC: Final = ("powerpc", "ppc")
_ONLY_ON: Final[dict[bytes, tuple[str, ...]]] = {
    b"BAL": ("mips",),
    b"BC": ("mips",),
    b"BCTR": _POWERPC,
    b"BLR": _POWERPC,
    b"BREAK": ("xtensa",),
    b"BT": ("lanai",),
    b"EH_SjLj_SetJmp32": _X86,
    b"EH_SjLj_SetJmp64": _X86,
    b"EH_SjLj_Setup": ("s390",),
    b"ERET": ("aarch64", "arm", "thumb"),
    b"FENCE": _POWERPC,
    b"PseudoCALL": ("loongarch",),
    b"RETURN": ("wasm",),
    b"TABORT": ("s390",),
}


def is_barrier(opcode: bytes, triple: str) -> bool:
    """Tell whether control cannot go on to the next instruction, as after a jump or a return."""
    if opcode in _ONLY_ON:
        return triple.startswith(_ONLY_ON[opcode])
    return opcode in _NAMES or opcode.startswith(_STEMS)
