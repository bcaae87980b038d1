import pytest

from cogwire.sweep import ResultTable
from tests.support.sweep_projects import write_files


@pytest.mark.parametrize("invalid_cells", ["nan,", "inf,", "-inf,", ",", ",failed"])
@pytest.mark.parametrize(("maximize", "extreme_score"), [(False, 0), (True, 9)])
def test_setting_with_invalid_score_is_ranked_last(tmp_path, invalid_cells, maximize, extreme_score):
    text = f"seed,a.b,rmse,error\n0,x,{extreme_score},\n1,x,{invalid_cells}\n0,y,1,\n1,y,2,\n"
    table = ResultTable.read_csv(write_files(tmp_path, {"out.csv": text}) / "out.csv", ["a.b"])
    assert table.find_best_setting("rmse", maximize).setting == ("y",)
    assert [summary.missing_count for summary in table.rank_settings("rmse", maximize)] == [0, 1]
