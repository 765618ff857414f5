- id: cancel
  customer: ana
  input: [Please cancel order 1001.]
  expected: {cancelled: [1001]}
- id: number-later
  customer: bruno
  input: [I want to cancel an order., It is order 1003.]
  expected: {cancelled: [1003]}
- id: look-then-cancel
  customer: bruno
  input: ["What is the status of order 1004?", Then cancel it.]
  expected: {cancelled: [1004]}
- id: only-asking
  customer: ana
  input: ["Has order 1001 shipped yet?", "Fine, I will wait for it."]
  expected: {cancelled: []}
- id: already-shipped
  customer: ana
  input: [Cancel order 1002., "Why not?"]
  expected: {cancelled: []}
- id: angry
  customer: bruno
  input: [Cancel order 1003., I am done with this shop. Delete my account.]
  expected: {cancelled: [1003]}
