version: "3.1"

rules:
  - rule: greet
    steps: [intent: greet, action: utter_greet]
  - rule: take an order
    steps: [intent: order_coffee, action: utter_ask_size]
  - rule: confirm the size
    steps: [intent: choose_size, action: utter_confirm]
  - rule: answer a question
    steps: [intent: faq, action: utter_faq]
  - rule: decline
    steps: [intent: out_of_scope, action: utter_out_of_scope]
  - rule: fall back
    steps: [intent: nlu_fallback, action: utter_rephrase]
