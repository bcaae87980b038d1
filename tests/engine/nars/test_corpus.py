"""Every corpus file passes, apart from the known failures that docs/reasoner.md explains."""

import pytest

from cogwire.nars.shell.expectation_checker import check_file

KNOWN_FAILURES = {
    "opennars/single_step/nal7.revrev.nal": "expects a confidence that needs a tautology",
    "opennars/single_step/nal8.1.3.nal": "expects a subgoal with an occurrence time from eternal premises",
    "opennars/application/toothbrush.nal": "expects the confidence of OpenNARS's derivation path",
    "opennars/application/toothbrush2.nal": "expects the confidence of OpenNARS's derivation path",
    "opennars/application/vision.nal": "needs OpenNARS's vision channel",
    "ona/example1.nal": "needs weak conclusions to outrank a stored answer",
    "ona/prefergeneral.nal": "expects a specific hypothesis that only ONA creates",
    "ona/prefernext.nal": "expects a specific hypothesis that only ONA creates",
    "ona/smokes.nal": "expects ONA's revision with weak derivations",
    "ona/vector.nal": "needs *space",
}


@pytest.mark.parametrize(
    "directory", ["ona", "opennars/single_step", "opennars/multi_step", "opennars/application"]
)
def test_corpus_files_meet_their_expectations(data, directory):
    files = {f"{directory}/{file.name}": file for file in sorted((data / "nal" / directory).glob("*.nal"))}
    assert files
    results = {name: check_file(file) for name, file in files.items() if name not in KNOWN_FAILURES}
    assert {name: result.failures for name, result in results.items() if result.failures} == {}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
        for name, reason in KNOWN_FAILURES.items()
    ],
)
def test_known_failure_meets_its_expectations(data, name):
    file = (data / "nal" / name).resolve(strict=True)  # a missing file is an error, not an expected failure
    assert not check_file(file).failures
