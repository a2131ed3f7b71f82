// RUN: jagged-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{write [5] instead of [5 to 5]}}
func.func private @f(!jagged.tensor<?x[5 to 5]xf32>)

// -----

// expected-error @below {{expected length bounds that ascend from 0 or more, but they are 9 to 2}}
func.func private @f(!jagged.layout<?x[9 to 2]>)

// -----

// expected-error @below {{expected length bounds that ascend from 0 or more, but they are -1 to -1}}
func.func private @f(!jagged.layout<?x[-1]>)

// -----

// expected-error @below {{expected '?', 'uniform', a length or bounds such as '0 to 200'}}
func.func private @f(!jagged.layout<?x[]>)

// -----

// expected-error @below {{expected a row count and then a jagged axis}}
func.func private @f(!jagged.tensor<?x4xf32>)

// -----

// expected-error @below {{expected a row count and then a jagged axis}}
func.func private @f(!jagged.tensor<2x3x[?]xf32>)

// -----

// expected-error @below {{expected a row count from 0 to 2^63-2, but it is 9223372036854775807}}
func.func private @f(!jagged.layout<9223372036854775807x[?]>)

// -----

// expected-error @below {{expected an inner size from 0 to 2^63-2, but it is 9223372036854775807}}
func.func private @f(!jagged.tensor<?x[?]x9223372036854775807xi8>)

// -----

// expected-error @below {{expected offsets of type i32 or i64, but they are 'i16'}}
func.func private @f(!jagged.tensor<?x[?]xf32, i16>)

// -----

// expected-error @below {{element type of at most 16 bytes, but it is 'i256'}}
func.func private @f(!jagged.tensor<?x[?]xi256>)

// -----

// expected-error @below {{element type of at most 16 bytes, but it is 'vector<4xf32>'}}
func.func private @f(!jagged.tensor<?x[?]xvector<4xf32>>)
