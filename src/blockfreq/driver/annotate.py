"""Writing a profile into textual IR, as the metadata that LLVM 22 would attach."""

from __future__ import annotations

from blockfreq.driver.task import ModuleContext
from blockfreq.ir.body import Attachment
from blockfreq.ir.text.body import TextBody
from blockfreq.ir.text.reader import TextFunction, TextModule
from blockfreq.ir.text.splice import Splicer
from blockfreq.profile.instrumented.baseline import Baselines, Weights, present_weights
from blockfreq.profile.measurement import Match, Measurement
from blockfreq.support.errors import InputError, InvalidValueError


def annotate_module(context: ModuleContext) -> bytes:
    """Return the new content of the module's file."""
    module, diagnostics, profile = context.module, context.diagnostics, context.options.profile
    if profile is None:
        raise InvalidValueError("annotate needs a profile; name one with --profile")
    profile.require_counts("annotate")
    if not isinstance(module, TextModule):
        raise InputError(
            module.path,
            "only textual IR can be annotated, and this is bitcode. Get the text with "
            "`llvm-dis FILE.bc -o FILE.ll`, or compile with `-S -emit-llvm`",
        )
    binding = profile.bind(module, context.options.inference)
    baselines = Baselines(module)
    splicer = Splicer(module)
    splicer.set_profile_summary(profile.summary_metadata())
    for function in context.functions():
        assert isinstance(function, TextFunction)
        body = function.read_body()
        measurement = binding.measure(function, body)
        diagnostics.count(function, body, measurement)
        if measurement.entry_count is not None:
            splicer.attach_to_function(function, ("function_entry_count", measurement.entry_count))
        if measurement.match is Match.MATCHED:
            weights = _new_weights(body, measurement)
            if profile.replaces_weights:
                weights = _over_baseline(weights, function, body, baselines, splicer)
            elif baselines.is_overwritten(function) and _keeps_other_weights(body, measurement):
                diagnostics.warn_of(
                    function,
                    f"{function.name} keeps the weights of an earlier profile, as it does in "
                    "LLVM. Annotate the IR as it was before",
                )
            for (instruction, kind), node in weights.items():
                splicer.attach(body, instruction, kind, node)
    return splicer.finish()


def _new_weights(body: TextBody, measurement: Measurement) -> Weights:
    new: Weights = {}
    for block, weights in measurement.branch_weights.items():
        if block not in measurement.left_alone:
            new[body.terminator(block), Attachment.PROF] = ("branch_weights", *weights)
    for instruction, weights in measurement.instruction_weights.items():
        new[instruction, Attachment.PROF] = ("branch_weights", *weights)
    for block, weight in measurement.header_weights.items():
        new[body.terminator(block), Attachment.IRR_LOOP] = ("loop_header_weight", weight)
    return new


def _keeps_other_weights(body: TextBody, measurement: Measurement) -> bool:
    """Samples never replace a branch's weights. That is meant for hints, which are passed over."""
    for block in measurement.left_alone:
        _, *kept = body.metadata(body.terminator(block), Attachment.PROF) or [None]
        unsigned = [weight % 2**32 for weight in kept if isinstance(weight, int)]
        if "expected" not in kept and unsigned != measurement.branch_weights[block]:
            return True
    return False


def _over_baseline(
    new: Weights, function: TextFunction, body: TextBody, baselines: Baselines, splicer: Splicer
) -> Weights:
    """Keep a note of the function's own weights, and clear away those of an earlier profile."""
    original = baselines.original_weights(function, body)
    note = baselines.new_note(function, body, original)
    if note is not None:
        splicer.add(note)
    if not baselines.is_overwritten(function):
        return new
    wanted = original | new
    for instruction, kind in present_weights(body):
        if (instruction, kind) not in wanted:
            splicer.attach(body, instruction, kind, None)
    return wanted
