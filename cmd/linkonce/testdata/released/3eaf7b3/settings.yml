version: 1
suppressions:
  - fingerprint: 99062d8eb0df50a22ec11381
    reason: by fingerprint
  - rule: interposed-symbol
    binary: app
    expires: 2999-12-31
    reason: by binary
  - object: libparser.dylib
    reason: by image
