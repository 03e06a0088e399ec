"""IR whose names would do harm if a report let them be anything but text."""

SCRIPT = "</script><img src=x onerror=alert(1)>"
NAMES = [SCRIPT, 'a"b\\N&amp;\\', "=1+1", "\x1b[31mred\n", "<!--$data ]]>", "naïve→漢"]


def quoted(name):
    spelled = (
        chr(b) if b in range(32, 127) and b not in b'"\\' else f"\\{b:02X}" for b in name.encode()
    )
    return f'"{"".join(spelled)}"'


def hostile_module(folder):
    """A function named `SCRIPT`, with a block for each name, whose source is `SCRIPT` too."""
    (folder / "<b>.c").write_text(f"// {SCRIPT}\n")
    first, *others = map(quoted, NAMES)
    cases = " ".join(f"i32 {number}, label %{name}" for number, name in enumerate(others))
    blocks = "".join(
        f"{name}:\n  call void @{first}(i32 0), !dbg !3\n  ret void\n" for name in others
    )
    path = folder / "<i>.ll"
    path.write_text(f"""
define void @{first}(i32 %x) !dbg !2 {{
{first}:
  switch i32 %x, label %"\\FF" [ {cases} ], !dbg !3
{blocks}"\\FF":
  ret void
}}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!4}}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "<b>.c", directory: {quoted(str(folder))})
!2 = distinct !DISubprogram(name: {first}, file: !1, line: 1, unit: !0, spFlags: DISPFlagDefinition)
!3 = !DILocation(line: 1, scope: !2)
!4 = !{{i32 2, !"Debug Info Version", i32 3}}
""")
    return path
