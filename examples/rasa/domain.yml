version: "3.1"

intents:
  - greet
  - order_coffee
  - faq
  - out_of_scope
  - choose_size  # only buttons send it, so it has no examples

entities:
  - size

slots:
  size:
    type: text
    influence_conversation: false
    mappings:
      - type: from_entity
        entity: size

responses:
  utter_greet:
    - text: Hello from the coffee cart.
  utter_ask_size:
    - text: Which size?
      buttons:
        - title: Small
          payload: '/choose_size{{"size": "small"}}'
        - title: Large
          payload: '/choose_size{{"size": "large"}}'
  utter_confirm:
    - text: One {size} coffee is on its way.
  utter_faq/hours:
    - text: We are open from seven to three.
  utter_faq/payment:
    - text: We take cards and cash.
  utter_out_of_scope:
    - text: I only know about coffee.
  utter_rephrase:
    - text: Sorry, I did not get that.
