"""IR whose code is inlined very deeply."""


def deeply_inlined(depth):
    """`f`, with a loop at each of `depth` levels of inlining. Level n stands at line n + 1."""
    blocks, nodes = [], []
    for level in range(depth):
        scope, place = 10 + 2 * level, 11 + 2 * level
        blocks.append(
            f"b{level}:\n  %c{level} = call i1 @more(), !dbg !{place}\n"
            f"  br i1 %c{level}, label %b{level}, label %b{level + 1}, !dbg !{place}"
        )
        caller = f", inlinedAt: !{place - 2}" if level else ""
        nodes.append(
            f'!{scope} = distinct !DISubprogram(name: "f{level}", file: !1, unit: !0, '
            "spFlags: DISPFlagDefinition)\n"
            f"!{place} = distinct !DILocation(line: {level + 1}, scope: !{scope}{caller})"
        )
    return "\n".join(
        [
            "declare i1 @more()",
            "define void @f() !dbg !10 {\n  br label %b0",
            *blocks,
            f"b{depth}:\n  ret void\n}}",
            "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}",
            "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)",
            '!1 = !DIFile(filename: "deep.c", directory: "/gone")',
            '!2 = !{i32 2, !"Debug Info Version", i32 3}',
            *nodes,
        ]
    )
