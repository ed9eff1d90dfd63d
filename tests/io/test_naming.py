import pytest

from mrsr.image.kind import Kind
from mrsr.io import naming

NAMES = {
    Kind.LABELS: """wmparc.mgz lh.ribbon.mgz aparc.a2009s+aseg.mgz aseg.auto.mgz ROI.nii roi.nii t1_ROI1.nii
        lesion_roi.nii nodif_brain_mask.nii.gz mask_dil.nii mask+tlrc.HEAD T1_pveseg.nii T1_seg_0.nii
        sub-1_dseg.nii sub-1_label-lesion_roi.nii sub-1_brainmask.nii segmentation.hdr""",
    Kind.PHASE: """gre_ph.nii gre_pha.nii gre_phMag.nii gre_ph_e2.nii gre_e2_ph.nii fieldmap_e2_ph.nii
        gre_ph_Eq_1.nii sub-1_phasediff.nii sub-1_part-phase_bold.nii""",
    Kind.SIGNED: """gre_fieldmaphz.nii gre_fieldmaphz_e2.nii sub-1_fieldmap.nii fmap_rads.nii zstat1.nii
        spmT_0001.img sub-1_part-real_T1w.nii sub-1_label-GM_probseg.nii T1_pve_0.nii""",
    None: """T1_roi.nii T1_masked.nii brainmask.mgz alpha.nii phantom.nii sub-ph_T1w.nii gre_fieldmap_e1.nii
        sub-1_acq-mask_T1w.nii dixon_in_phase.nii liver_arterial_phase.nii ep_seg_fid.nii
        sub-1_T1w.nii gre_fa20.nii gre_FA_20_T1w.nii sub-AD_T1w.nii sub-adc_T2w.nii t1_uniform.nii
        spine_L1.nii""",
    Kind.MAP: """sub-1_T1map.nii sub-1_T2starmap.nii sub-1_UNIT1.nii mp2rage_UNI_Images_5.nii dti_FA.nii
        dti_MD_masked.nii dti_L1.nii fa.nii dwi_ADC_reg.nii rCBV.nii
        ep2d_diff_ADC_7.nii adc.nii t1_map.nii sub-1_desc-mean_cbf.nii""",
}


@pytest.mark.parametrize("kind", NAMES)
def test_names_tell_the_kind(kind):
    assert [name for name in NAMES[kind].split() if naming.kind(f"masks/{name}") is not kind] == []


def test_field_maps_and_fractions_are_ancillary_but_statistics_are_not():
    names = "gre_fieldmaphz.nii sub-1_probseg.nii gre_phMag.nii ribbon.mgz zstat1.nii T1_roi.nii"
    assert [naming.is_ancillary(name) for name in names.split()] == [True] * 4 + [False] * 2
