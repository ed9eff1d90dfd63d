from helpers import mrsr, phantom, put_scan, rows, save


def test_columns_and_labels(scan):
    done = mrsr(
        "metrics",
        "--reference",
        scan,
        "--subject",
        "=1+1",
        "--tag",
        "factor=2,5",
        "--metrics",
        "ssim,mse",
        scan,
    )
    assert done.stdout == b'subject,method,factor,ssim,mse\n\'=1+1,scan,"2,5",1,0\n'


def test_the_range_is_noted_only_for_scores_of_intensity(tmp_path):
    mask = save(tmp_path / "mask.nii", (phantom() > 500).astype("uint8"))
    notes = [
        mrsr("metrics", "--metrics", name, "--reference", mask, mask).stderr
        for name in ("psnr", "volume,dice")
    ]
    assert b"the range is" in notes[0] and not notes[1]


def test_a_column_of_participants_names_the_subjects(tmp_path):
    lines = [f"{n}/t2.nii,0/t2.nii,m,p{n % 2}" for n in range(4) if put_scan(tmp_path / f"{n}/t2.nii", n)]
    (tmp_path / "p.csv").write_text("\n".join(["reference,estimate,method,participant_id", *lines]))
    done = mrsr("metrics", "--metrics", "mse", "--pairs", tmp_path / "p.csv")
    assert [(row["subject"], row["scan"]) for row in rows(done)][1::2] == [
        ("p1", "1/t2.nii"),
        ("p1", "3/t2.nii"),
    ]
    assert rows(mrsr("summary", "-", stdin=done.stdout))[0]["n"] == "2"
