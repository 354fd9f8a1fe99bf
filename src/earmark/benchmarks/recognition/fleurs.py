"""FLEURS: the same sentences, read in 102 languages. The bare name is the two that model reports print."""

from earmark.benchmarks.base import Benchmark, Suite
from earmark.benchmarks.recognition.speech_set import SpeechSet
from earmark.digest import digest

_CONFIGS = """
    af_za am_et ar_eg as_in ast_es az_az be_by bg_bg bn_in bs_ba ca_es ceb_ph ckb_iq cmn_hans_cn cs_cz cy_gb
    da_dk de_de el_gr en_us es_419 et_ee fa_ir ff_sn fi_fi fil_ph fr_fr ga_ie gl_es gu_in ha_ng he_il hi_in
    hr_hr hu_hu hy_am id_id ig_ng is_is it_it ja_jp jv_id ka_ge kam_ke kea_cv kk_kz km_kh kn_in ko_kr ky_kg
    lb_lu lg_ug ln_cd lo_la lt_lt luo_ke lv_lv mi_nz mk_mk ml_in mn_mn mr_in ms_my mt_mt my_mm nb_no ne_np
    nl_nl nso_za ny_mw oc_fr om_et or_in pa_in pl_pl ps_af pt_br ro_ro ru_ru sd_in sk_sk sl_si sn_zw so_so
    sr_rs sv_se sw_ke ta_in te_in tg_tj th_th tr_tr uk_ua umb_ao ur_pk uz_uz vi_vn wo_sn xh_za yo_ng
    yue_hant_hk zu_za
"""
_SIZES = {"en": 647, "zh": 945, "yue": 819, "de": 862, "es": 908, "fr": 676, "it": 865, "nl": 364, "pt": 919}


def _in_language(config: str) -> Benchmark:
    code = config.partition("_")[0]
    language = "zh" if code == "cmn" else code
    return SpeechSet(
        name=f"fleurs/{language}",
        summary=f"Wikipedia's sentences, read aloud ({config})",
        data=f"hub:google/fleurs,config={config},split=test",
        language=language,
        called=f"fleurs (asr |test )?({code}|{language})",
        size=_SIZES.get(language, 0),
        id_column="path",  # `id` is the sentence's
        text_column="transcription",
        # Speakers are not named, but several read each sentence.
        cluster=lambda _, text, __: digest(text)[:8],
        group_by=("gender",),
    ).benchmark()


BENCHMARKS = tuple(map(_in_language, _CONFIGS.split()))
SUITES = (
    Suite("fleurs", ("fleurs/en", "fleurs/zh")),
    Suite("fleurs/all", [each.name for each in BENCHMARKS]),
)
