# Kumar et al.: the revised text's number for each early one that it changes.
# Figures
"2": "3"
"3": "4"
"4": "5"
"5": "6"
"6": "7"
"7": "8"
"8": "10"
"9": "11"
"10": "12"
"11": "13"
"12": "14"
# Lemmas
C.1: B.2
C.2: B.3
C.3: B.4
C.4: B.5
C.5: B.1
D.1: C.1
D.2: C.2
D.3: C.3
# Appendices
Appendix B: Section 6
G.1: F.1
G.2: F.2
G.3: F.3
