"""
Parkinson's voice tables: disease or speaker?
=============================================

Both tables have several recordings of each speaker, and are often split by recording. The script
sets that score beside what a forest gets from recognizing speakers alone, and beside its score on
new speakers::

    python parkinson.py DATA_FOLDER

The data and their labels are published in the UCI Machine Learning Repository:

- ``parkinsons.csv``: Little et al. (2007), https://archive.ics.uci.edu/dataset/174. It has 195
  recordings of 32 people; the speaker is ``name`` without its last number, the label ``status``.
- ``parkinson_speech.csv``: Erdogdu Sakar et al. (2013), https://archive.ics.uci.edu/dataset/301.
  It has 1,040 recordings of 40 people, with a header row that names ``subject_id``, the features,
  ``UPDRS`` and the label ``class_info``.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from sklearn_grouptest import GroupedNestedCV, IdentityConfoundingTest, check_leakage

parser = argparse.ArgumentParser(description="Test two voice tables for identity confounding.")
parser.add_argument("folder", type=Path, help="the folder that holds the two tables")
folder = parser.parse_args().folder

voices = pd.read_csv(folder / "parkinsons.csv")
speech = pd.read_csv(folder / "parkinson_speech.csv")
voice_labels, voice_speakers = voices.pop("status"), voices.pop("name").str.rsplit("_", n=1).str[0]
speech_labels, speech_speakers = speech.pop("class_info"), speech.pop("subject_id")

# %%
# ``UPDRS`` is a clinical rating of the disease, and so no feature. The leakage check finds it.

print(check_leakage(speech, speech_labels, groups=speech_speakers), end="\n\n")
speech = speech.drop(columns="UPDRS")

# %%
# If the score under permuted labels is near the record-wise score, the forest has mostly learned
# who is speaking. Both scores below are over recordings, so that they can be compared.

tables = {
    "Little et al.": (voices, voice_labels, voice_speakers),
    "Erdogdu Sakar et al.": (speech, speech_labels, speech_speakers),
}
forest = RandomForestClassifier()
for name, (X, y, speakers) in tables.items():
    identity = IdentityConfoundingTest(
        forest, n_permutations=99, n_shuffles=39, n_jobs=-1, random_state=0
    )
    print(name, identity.fit(X, y, groups=speakers), sep="\n")
    nested = GroupedNestedCV(forest, aggregate=None, refit=False, random_state=0)
    print(f"\n  AUROC with speakers held out: {nested.fit(X, y, groups=speakers).score_:.3f}\n")
