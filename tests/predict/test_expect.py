"""Lowering `llvm.expect`, against opt-22's `lower-expect`."""

import random

import blockfreq as bf
from blockfreq.ir.body import Attachment
from blockfreq.predict.expect import lower_hints
from blockfreq.predict.metadata import parse_branch_weights
from blockfreq.predict.probabilities import predict
from support.counters import DECLARATIONS, opt_text, random_module
from support.tools import CASES, needs

WIDENED = """
define void @widened(i1 %a, i1 %b) {
entry:
  br i1 %a, label %join, label %right
right:
  br label %join
join:
  %either = phi i1 [true, %entry], [%b, %right]
  %wide = sext i1 %either to i8
  %wider = zext i8 %wide to i64
  %flipped = xor i64 %wider, 255
  %hint = call i64 @llvm.expect.i64(i64 %flipped, i64 1)
  ret void
}
"""


def all_weights(body):
    found = [body.metadata(index, Attachment.PROF) for index in range(len(body.opcode))]
    return {k: parse_branch_weights(prof).weights for k, prof in enumerate(found) if prof}


@needs("opt-22")
def test_weights_and_probabilities_equal_those_after_lower_expect(tmp_path):
    before, after = tmp_path / "before.ll", tmp_path / "after.ll"
    before.write_text(random_module(random.Random(1), 150) + WIDENED)
    after.write_text(opt_text(before, "function(lower-expect)", "-preserve-ll-uselistorder"))
    weighed = 0
    for ours, theirs in zip(bf.load(before), bf.load(after), strict=True):
        body, lowered = ours.read_body(), theirs.read_body()
        hints = lower_hints(body)
        new = {body.terminator(block): weights for block, weights in hints.weights.items()}
        new |= hints.select_weights

        expected = list(all_weights(lowered).values())
        assert [weights for _, weights in sorted((all_weights(body) | new).items())] == expected
        assert list(predict(hints.body, hints.weights).prob) == list(predict(lowered).prob)
        assert {user for users in hints.reached.values() for user in users} == set(new)
        weighed += len(new)
    assert weighed > 100


def test_a_hint_that_is_returned_reaches_no_branch():
    module = bf.load(CASES / "hint-in-wrapper.ll")
    reached = {f.name: list(lower_hints(f.read_body()).reached.values()) for f in module}
    assert sorted(len(users) for found in reached.values() for users in found) == [0, 1]
    assert reached["wrapped"] == []


def test_a_hint_that_feeds_itself_in_dead_code_does_no_harm(tmp_path):
    (tmp_path / "dead.ll").write_text(
        DECLARATIONS
        + """define void @f() {
        entry: ret void
        dead: %x = xor i1 %x, true
          %y = call i1 @llvm.expect.i1(i1 %x, i1 true)
          %z = call i1 @llvm.expect.i1(i1 %z, i1 true)
          br label %last
        last: br i1 %z, label %dead, label %last
        }"""
    )
    assert lower_hints(bf.load(tmp_path / "dead.ll")["f"].read_body()).reached[2] == []
