"""The colour and the name of each cohort and adjustment, the same in every plot, report and chapter.

The colours are Okabe and Ito's, which people with the common kinds of colour blindness can tell apart.
"""

COLOURS = {
    "training": "#000000",
    "validation": "#D55E00",
    "none": "#D55E00",
    "selection": "#E69F00",
    "verification": "#009E73",
    "both": "#0072B2",
    "case": "#CC79A7",
    "control": "#56B4E9",
    "reference": "#8C8C8C",
}

LABELS = {
    "training": "Training cohort",
    "validation": "Validation cohort",
    "none": "As observed",
    "selection": "Adjusted for case mix",
    "verification": "Adjusted for verification",
    "both": "Adjusted for both",
}
