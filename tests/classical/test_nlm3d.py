from mrsr.classical import nlm3d


def test_the_prior_adds_to_the_linear_inverse(gain_over_wiener):
    assert gain_over_wiener(nlm3d.solve) > 0.2
