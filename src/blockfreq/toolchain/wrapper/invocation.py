"""What one command for clang or GCC asks for: its inputs, its output, and where it stops."""

import os

from blockfreq.toolchain.arguments import clang_options, is_input

_SOURCE_ENDINGS = (".c", ".i", ".m", ".mm", ".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP")
_SOURCE_ENDINGS_OF_MODULES = (".ii", ".cppm", ".ccm", ".cxxm", ".ixx", ".pcm")
_HEADER_ENDINGS = (".h", ".hh", ".hpp", ".hxx", ".H")
_SOURCE_LANGUAGES = ("c", "c++", "c++-module", "cpp-output", "c++-cpp-output")
_MAKE_NO_CODE = frozenset(
    ["-E", "-M", "-MM", "-fsyntax-only", "-###", "-emit-llvm", "--analyze", "--precompile"]
)
_QUESTIONS = ("-cc1", "-print-", "--print-", "--version", "--help", "-dumpmachine", "-dumpversion")
_OTHER_PROFILES = (
    *("-fprofile-generate", "-fprofile-use", "-fprofile-instr-", "-fprofile-sample-use"),
    *("-fcs-profile-", "-fauto-profile", "-fcoverage-m", "-fprofile-continuous"),
)
# With these, a location would name a file that is not there.
_DEBUG_PATHS = ("-fdebug-prefix-map=", "-fdebug-compilation-dir", "-ffile-compilation-dir")
_DEVICES = (os.devnull, "/dev/stdout", "/dev/fd/")
# Where autoconf, CMake and Meson try the compiler out.
_PROBE_FOLDERS = ("/CMakeTmp/", "/CMakeScratch/", "/CompilerIdC", "/_CMakeLTO", "/meson-private/")


class Input:
    def __init__(self, path: str, language: str) -> None:
        self.path = path
        self.words = [path] if language == "none" else ["-x", language, path]
        if language == "none":
            self.is_source = path.endswith(_SOURCE_ENDINGS + _SOURCE_ENDINGS_OF_MODULES)
            self.is_header = path.endswith(_HEADER_ENDINGS)
        else:
            self.is_source = language.removeprefix("objective-") in _SOURCE_LANGUAGES
            self.is_header = language.endswith("-header")


class CompilerInvocation:
    """`parts` has the flags and inputs in order, as a link needs, less `-o`, `-x` and `stop`."""

    def __init__(self, words: list[str]) -> None:
        self.parts: list[tuple[str, ...] | Input] = []
        self.output: str | None = None
        self.stop = ""  # `-c` or `-S`, unless it links
        language = "none"
        for option in clang_options(words):
            name = option[0]
            if is_input(option):
                self.parts.append(Input(name, language))
            elif name in ("-c", "-S"):
                self.stop = "-S" if self.stop == "-S" else name
            elif name.startswith(("-o", "--output")) and not name.startswith("-obj"):
                self.output = _value(option, "--output=" if name.startswith("--") else "-o")
            elif name.startswith("-x"):
                language = _value(option, "-x")
            elif name.startswith("-ffile-prefix-map="):
                self.parts.append((name.replace("-ffile", "-fmacro", 1),))
            elif not name.startswith(_OTHER_PROFILES + _DEBUG_PATHS):
                self.parts.append(option)
        self.links = not self.stop
        self.inputs = [part for part in self.parts if isinstance(part, Input)]
        self.options = [part for part in self.parts if not isinstance(part, Input)]
        self.flags = [word for option in self.options for word in option]

    def has(self, *names: str) -> bool:
        return any(option[0] in names for option in self.options)

    def last(self, prefix: str) -> str:
        """Return the last flag that starts so, or an empty string."""
        return next((each[0] for each in self.options[::-1] if each[0].startswith(prefix)), "")

    def values(self, name: str) -> list[str]:
        return [_value(option, name) for option in self.options if option[0].startswith(name)]

    def makes_code(self) -> bool:
        names = [option[0] for option in self.options]
        if any(name in _MAKE_NO_CODE or name.startswith(_QUESTIONS) for name in names):
            return False
        if any(each.path.startswith("@") for each in self.inputs):
            return False  # as far as we can tell, since its flags come through a pipe
        is_refused = not self.links and self.output is not None and len(self.inputs) > 1
        return bool(self.inputs) and not is_refused and not self._is_trial()

    def links_libc(self) -> bool:
        if not self.has("-nostdlib", "-nodefaultlibs", "-nolibc"):
            return True
        names = (os.path.basename(each.path) for each in self.inputs)
        return "c" in self.values("-l") or any(name.startswith("libc.") for name in names)

    def output_of(self, file: Input) -> str:
        """Return the file that one input is compiled into, if the command does not link."""
        stem = os.path.splitext(os.path.basename(file.path))[0]
        default = f"{file.path}.gch" if file.is_header else f"{stem}.o"
        return self.output or (f"{stem}.s" if self.stop == "-S" else default)

    def _is_trial(self) -> bool:
        """Tell whether the output is thrown away, or comes from one pipe and goes into another."""
        prints = self.output == "-" or (self.output is None and self.stop == "-S")
        is_filter = prints and any(each.path == "-" for each in self.inputs)
        return is_filter or (self.output or "").startswith(_DEVICES)

    def is_probe(self) -> bool:
        """Tell whether a build system is only trying the compiler out.

        One that goes unnoticed does no harm, since it is forgotten once its files are gone.
        """
        paths = [os.path.abspath(each.path) for each in self.inputs]
        paths.append(os.path.abspath(self.output or "a.out"))
        return any(
            os.path.basename(path).startswith("conftest.")
            or any(folder in path for folder in _PROBE_FOLDERS)
            for path in paths
        )

    def identifies_compiler(self) -> bool:
        """Tell whether this is the probe by which CMake or Meson chooses its flags for good."""
        names = (os.path.basename(each.path) for each in self.inputs)
        return self.is_probe() and any("CompilerId." in n or "sanitycheck" in n for n in names)


def _value(option: tuple[str, ...], name: str) -> str:
    return option[1] if len(option) > 1 else option[0].removeprefix(name)
