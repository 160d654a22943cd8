"""LLVM's part: it optimises a module once, for one instruction set, and writes an object file.

No fast-math flag is set anywhere, so floats are neither fused nor reordered.
"""

from typing import Any

from llvmlite import binding

from pcgc.runtime.library import symbol
from pcgc.runtime.platforms import WEB, Platform

_SYSTEMS = {"linux": "unknown-linux-gnu", "macos": "apple-macosx11.0", "windows": "pc-windows-msvc", "web": "unknown"}
# LLVM's processor and further features. `support.c` tests for the same ones.
_PROCESSORS = {
    "x86-64": ("x86-64", ""),
    "avx2": ("x86-64-v3", "-fma"),
    "avx512": ("x86-64-v3", "+avx512bw"),
    "avx512vnni": ("x86-64-v3", "+avx512bw,+avx512vnni"),
    "neon": ("generic", "+neon"),
    "simd128": ("generic", "+simd128"),
}

# `pcgc.madd` multiplies the signed 16-bit halves of eight lanes, and adds each lane's two products. LLVM does not find
# x86's instruction for that by itself once it has simplified the operands.
_MADD = """define linkonce_odr <8 x i32> @pcgc.madd(<16 x i16> %a, <16 x i16> %b) alwaysinline {{
{}
ret <8 x i32> %sums
}}"""


def _picked(name: str, source: str, places: range) -> str:
    mask = ", ".join(f"i32 {place}" for place in places)
    return f"%{name} = shufflevector {source}, <{len(places)} x i32> <{mask}>"


def _madd(instructions: str) -> str:
    if instructions == "avx2":
        return _MADD.format("%sums = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %a, <16 x i16> %b)")
    lines = []
    for half in range(2):
        places = range(8 * half, 8 * half + 8) if instructions == "x86-64" else range(half, 16, 2)
        lines += [_picked(f"{side}{half}", f"<16 x i16> %{side}, <16 x i16> poison", places) for side in "ab"]
        if instructions == "x86-64":
            lines += [f"%p{half} = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> %a{half}, <8 x i16> %b{half})"]
        else:
            lines += [f"%wide_{side}{half} = sext <8 x i16> %{side}{half} to <8 x i32>" for side in "ab"]
            lines += [f"%p{half} = mul <8 x i32> %wide_a{half}, %wide_b{half}"]
    joined = _picked("sums", "<4 x i32> %p0, <4 x i32> %p1", range(8))
    return _MADD.format("\n".join([*lines, joined if instructions == "x86-64" else "%sums = add <8 x i32> %p0, %p1"]))


def triple(platform: Platform) -> str:
    return f"{platform.processor}-{_SYSTEMS[platform.system]}"


def compiled(bitcode: bytes, module: str, platform: Platform, instructions: str) -> bytes:
    """From numba's bitcode."""
    code = binding.parse_bitcode(bitcode)
    madd = binding.parse_assembly(_madd(instructions))
    madd.triple = code.triple
    code.link_in(madd)
    machine = _retarget(code, module, platform, instructions)
    tuning = binding.create_pipeline_tuning_options(3)
    if platform == WEB:  # there unrolling adds 8% to the download, and saves 3% of the time
        tuning.loop_unrolling = tuning.loop_interleaving = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    return machine.emit_object(code)


def assembled(source: bytes, module: str, platform: Platform, instructions: str) -> bytes:
    """From LLVM's own language, which is taken as it was written."""
    code = binding.parse_assembly(source.decode())
    return _retarget(code, module, platform, instructions).emit_object(code)


def _retarget(code: Any, module: str, platform: Platform, instructions: str) -> Any:
    """Names the public functions after the instruction set, and gives LLVM's model of the machine."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = binding.Target.from_triple(triple(platform))
    relocation = "static" if platform == WEB else "pic"
    machine = target.create_target_machine(*_PROCESSORS[instructions], opt=2, reloc=relocation, codemodel="small")
    code.triple, code.data_layout = triple(platform), str(machine.target_data)
    for function in code.functions:
        if not function.is_declaration and function.linkage == binding.Linkage.external:
            function.name = symbol(module, function.name, instructions)
            if platform.system == "windows":
                function.storage_class = "dllexport"
            elif platform == WEB:  # so that the linker drops what the glue does not call
                function.visibility = "hidden"
    code.verify()
    return machine
