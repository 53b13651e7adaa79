# Kumar et al.: what the revised text calls each thing that it has renumbered.
Kumar Figure 2: Figure 3
Kumar Figure 3: Figure 4
Kumar Figure 4: Figure 5
Kumar Figure 5: Figure 6
Kumar Figure 6: Figure 7
Kumar Figure 7: Figure 8
Kumar Figure 8: Figure 10
Kumar Figure 9: Figure 11
Kumar Figure 10: Figure 12
Kumar Figure 11: Figure 13
Kumar Figure 12: Figure 14
Kumar Lemma C.1: Lemma B.2
Kumar Lemma C.2: Lemma B.3
Kumar Lemma C.3: Lemma B.4
Kumar Lemma C.4: Lemma B.5
Kumar Lemma C.5: Lemma B.1
Kumar Lemma D.1: Lemma C.1
Kumar Lemma D.2: Lemma C.2
Kumar Lemma D.3: Lemma C.3
Kumar Appendix B: Section 6
Kumar Appendix G.1: Appendix F.1
Kumar Appendix G.2: Appendix F.2
Kumar Appendix G.3: Appendix F.3
Kumar Figures 3 and 8: Figures 4 and 10
Kumar Figures 5 and 6: Figures 6 and 7
