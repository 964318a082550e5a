import re

import ddcrowd as dd


def test_conclusion_first_ids_as_text_and_every_figure(tmp_path, vetting):
    fit, truth = vetting
    fit.save(tmp_path / "fit.nc")
    page = dd.load(tmp_path / "fit.nc").report(tmp_path / "a.html", truth=truth).read_text()
    order = [
        page.index(x)
        for x in (
            "Measured against the truth",
            fit.conclusion,
            "Krippendorff",
            "not helping",
            "Another vote",
            "informed consent",
            "R-hat",
        )
    ]
    assert order == sorted(order)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count('<img src="data:image/png') == 7


def test_pseudonyms_hide_every_worker(tmp_path, vetting):
    page = vetting[0].report(tmp_path / "a.html", pseudonyms=True).read_text()
    assert "W01" in page
    assert not any(name in page for name in ("honest0", "&lt;script", "=1+1", r"\oops"))


def test_without_times_nothing_speaks_of_them_or_of_consent(tmp_path, plain_fit):
    page = re.sub(r"base64,[^\"]*", "", plain_fit.report(tmp_path / "a.html").read_text()).lower()
    assert "krippendorff" in page
    assert not re.search(r"\btimes?\b|consent|drift|diffusion", page)
