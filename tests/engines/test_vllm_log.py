import subprocess
import sys

from rg_local.engines.vllm_log import VllmLog, cause_in, logging_to

FAILED = "RuntimeError: Engine core initialization failed. See root cause above."
LOG = f"""\
(EngineCore pid=7) WARNING 01-02 10:00:00 [utils.py:9] ImportError: no flash attention
(Worker pid=8) ERROR 01-02 10:00:01 [executor.py:80] Traceback (most recent call last):
(Worker pid=8) ERROR 01-02 10:00:01 [executor.py:80]     raise RuntimeError(message)
(Worker pid=8) ERROR 01-02 10:00:01 [executor.py:80] torch.OutOfMemoryError: CUDA out of memory.
(EngineCore pid=7) Exception: WorkerProc initialization failed due to an exception
(EngineCore pid=7) WARNING 01-02 10:00:02 [utils.py:9] OSError: while closing
{FAILED}
"""


def test_the_cause_is_the_error_that_the_others_only_report():
    assert cause_in(LOG) == "torch.OutOfMemoryError: CUDA out of memory."
    assert cause_in(FAILED) is None
    assert cause_in(f"(Worker pid=8) AssertionError\n{FAILED}") == "AssertionError"


def test_a_childs_output_goes_to_the_log_and_explains_its_death(tmp_path, capfd):
    with logging_to(tmp_path):
        log = VllmLog()
    with log.capturing_children():
        subprocess.run([sys.executable, "-c", "print('chatter'); raise ValueError('no compiler')"])
    message = log.explain(RuntimeError(FAILED))
    log.close()
    assert message == f"ValueError: no compiler\nIts log is {log.path}"
    assert log.path.parent == tmp_path / "logs" and "chatter" in log.path.read_text()
    assert capfd.readouterr() == ("", "")


def test_with_no_run_the_log_is_kept_only_after_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    quiet, failed = VllmLog(), VllmLog()
    failed.path.write_text("OSError: retrying a download\n")
    failed.mark_started()
    assert "gave no reason" in failed.explain(RuntimeError(FAILED))
    quiet.close()
    failed.close()
    assert list(tmp_path.iterdir()) == [failed.path]
