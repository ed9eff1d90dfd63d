from helpers import mrsr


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
