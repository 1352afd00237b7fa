"""Every decision about the C is made here; the templates only loop and substitute.

Model -> exact tables            what the model is, for every shape of code
      -> unrolled rules          branch-per-node code for the rules that run most often
      -> checks -> filter code   the 16-bit vector filter that runs before the exact rules
      -> batch tables            a sum over table rows, for vectors across many rows
      -> DCT tables              for colour patches, which are then lowered as rows of features
"""
