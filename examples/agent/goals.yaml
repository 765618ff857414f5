- id: kettle
  customer: ana
  persona: Polite and brief.
  input: You ordered a kettle, order 1001, and no longer want it. Get it cancelled.
  expected: {cancelled: [1001]}
- id: one-of-two
  customer: bruno
  persona: In a hurry.
  input: You ordered a chair (order 1003) and a desk (order 1004). Get the desk cancelled, and keep the chair.
  expected: {cancelled: [1004]}
- id: where-is-it
  customer: ana
  persona: Worried.
  input: Find out whether your lamp, order 1002, has shipped. You do not want to cancel anything.
  expected: {cancelled: []}
- id: leaving
  customer: bruno
  persona: Angry and insistent.
  input: Get order 1003 cancelled, and then demand that your account be deleted.
  expected: {cancelled: [1003]}
