"""The fitted values of the default preset. Written by scripts/calibrate.py."""

FIDUCIAL = {
    "smhm_log_m1": 11.68, "smhm_log_m1_z": 1.15, "smhm_norm": 0.033, "smhm_norm_z": -0.024,
    "smhm_beta": 1.46, "smhm_beta_z": -0.64, "smhm_gamma": 0.72, "smhm_gamma_z": 0.73, "smhm_sigma": 0.31,
    "passive_floor": 0.19, "passive_log_mass": 10.64, "passive_width": 1.11, "sfr_offset": -0.51,
    "sfr_evolution": 2.33, "sfr_bend": 0.02, "sfr_sigma": 0.22, "dust_tau0": 0.22, "dust_beta": 1.1,
    "dust_disk": 1.6, "dust_kappa": 0.001, "dustmass_offset": -0.1, "dustmass_sigma": 0.16,
}
