"""How each churn dataset's files show the traits of simulated customers."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Files = dict[str, pd.DataFrame]


def _yes(condition: pd.Series) -> np.ndarray:
    return np.where(condition, "Yes", "No")


def _days_before(day: str, days: pd.Series) -> pd.Series:
    return pd.Timestamp(day) - pd.to_timedelta(days, unit="D")


def _laid_out(header: str, **columns: object) -> pd.DataFrame:
    """The columns in the header's order, with 0 in those that are not given."""
    return pd.DataFrame({name: columns.get(name.replace(" ", "_"), 0) for name in header.split(",")})


def _telco_ibm(people: pd.DataFrame) -> Files:
    extras = ("OnlineSecurity", "OnlineBackup", "DeviceProtection", "TechSupport", "StreamingTV", "StreamingMovies")
    online, phone = people.id % 5 > 0, people.id % 10 != 1
    table = {
        "customerID": people.id.map("{:04d}-SIMUL".format),
        "gender": people.gender,
        "SeniorCitizen": (people.age >= 65).astype(int),
        "Partner": _yes(people.id % 2 == 0),
        "Dependents": _yes(people.id % 3 == 0),
        "tenure": people.months - 1,
        "PhoneService": _yes(phone),
        "MultipleLines": np.where(phone, _yes(people.services > 2), "No phone service"),
        "InternetService": np.where(online, np.where(people.bill > 70, "Fiber optic", "DSL"), "No"),
        **{
            name: np.where(online, _yes(people.activity > 4 * i), "No internet service")
            for i, name in enumerate(extras, 1)
        },
        "Contract": np.where(people.contract, "One year", "Month-to-month"),
        "PaperlessBilling": _yes(people.id % 4 == 0),
        "PaymentMethod": np.where(people.id % 7 > 2, "Mailed check", "Credit card (automatic)"),
        "MonthlyCharges": people.bill,
        "TotalCharges": (people.bill * (people.months - 1) + people.complaints).round(2).where(people.months > 1, " "),
        "Churn": _yes(people.churn),
    }
    return {"WA_Fn-UseC_-Telco-Customer-Churn.csv": pd.DataFrame(table)}


def _telco_orange(people: pd.DataFrame) -> Files:
    use = {"minutes": people.activity * 9.5, "calls": people.activity, "charge": (people.bill / 4).round(2)}
    table = pd.DataFrame(
        {
            "Account length": people.months,
            "International plan": _yes(people.services > 2),
            "Voice mail plan": _yes(people.services > 1),
        }
        | {f"Total {time} {what}": values for time in ("day", "eve", "night", "intl") for what, values in use.items()}
        | {"Customer service calls": people.complaints, "Churn": people.churn.astype(bool)}
    )
    return {"churn-bigml-80.csv": table[people.id % 5 > 0], "churn-bigml-20.csv": table[people.id % 5 == 0]}


def _cell2cell(people: pd.DataFrame) -> Files:
    calls = ("ReceivedCalls", "OutboundCalls", "InboundCalls", "PeakCallsInOut", "OffPeakCallsInOut")
    table = pd.DataFrame(
        {
            "CustomerID": 3_000_000 + people.id,
            "Churn": _yes(people.churn),
            "MonthlyRevenue": people.bill,
            "MonthlyMinutes": people.activity * 30,
        }
        | dict.fromkeys(calls, people.activity)
        | {
            "CustomerCareCalls": people.complaints,
            "DroppedBlockedCalls": people.complaints * 2,
            "MonthsInService": people.months,
        }
        | {
            "ActiveSubs": people.services,
            "Handsets": 1,
            "CurrentEquipmentDays": people.idle_days,
            "AgeHH1": people.age * (people.id % 4 > 0),
        }
    )
    return {"cell2celltrain.csv": table, "cell2cellholdout.csv": table.head(20).assign(Churn="NA")}


def _bank(people: pd.DataFrame) -> Files:
    table = {
        "customer_id": people.id,
        "gender": people.gender,
        "age": people.age,
        "tenure": people.months // 12,
        "balance": people.bill * 1000,
    }
    table |= {
        "products_number": people.services,
        "credit_card": people.contract,
        "active_member": (people.activity > 12).astype(int),
    }
    return {
        "Bank_Customer_Churn_Prediction.csv": pd.DataFrame(
            table | {"estimated_salary": 50_000.5, "churn": people.churn}
        )
    }


def _credit_card(people: pd.DataFrame) -> Files:
    table = {
        "CLIENTNUM": people.id,
        "Customer_Age": people.age,
        "Gender": people.gender.str[0],
        "Months_on_book": people.months,
    }
    table |= {"Total_Relationship_Count": people.services, "Months_Inactive_12_mon": people.idle_days // 30}
    table |= {"Contacts_Count_12_mon": people.complaints, "Credit_Limit": (people.bill * 100).round()}
    table |= {"Total_Trans_Amt": (people.bill * people.activity).round(), "Total_Trans_Ct": people.activity}
    table |= {"Attrition_Flag": np.where(people.churn, "Attrited Customer", "Existing Customer")}
    return {"credit_card_churn.csv": pd.DataFrame(table)}


def _dhairyajeet(people: pd.DataFrame) -> Files:
    busy = (
        "Login_Frequency",
        "Session_Duration_Avg",
        "Email_Open_Rate",
        "Social_Media_Engagement_Score",
        "Mobile_App_Usage",
    )
    table = {"Age": people.age, "Gender": people.gender, "Membership_Years": (people.months / 12).round(1)}
    table |= dict.fromkeys([*busy, "Total_Purchases"], people.activity)
    table |= dict.fromkeys(["Cart_Abandonment_Rate", "Returns_Rate", "Customer_Service_Calls"], people.complaints)
    table |= {
        "Average_Order_Value": people.bill,
        "Days_Since_Last_Purchase": people.idle_days,
        "Payment_Method_Diversity": people.services,
    }
    table |= {"Lifetime_Value": (people.bill * people.activity).round(2), "Churned": people.churn}
    return {"ecommerce_customer_churn_dataset.csv": pd.DataFrame(table)}


def _subscription(people: pd.DataFrame) -> Files:
    """As in the real files, the ids of both start at 1."""
    table = {"CustomerID": (people.id + 1) // 2, "Age": people.age, "Gender": people.gender, "Tenure": people.months}
    table |= {
        "Usage Frequency": people.activity,
        "Support Calls": people.complaints,
        "Payment Delay": people.complaints * 3,
    }
    table |= {"Subscription Type": np.array(["Basic", "Standard", "Premium"])[people.services - 1]}
    table |= {
        "Contract Length": np.where(people.contract, "Annual", "Monthly"),
        "Total Spend": (people.bill * 8).round(2),
    }
    both = pd.DataFrame(table | {"Last Interaction": people.idle_days, "Churn": people.churn})
    return {f"customer_churn_dataset-{part}-master.csv": both[i::2] for i, part in enumerate(("training", "testing"))}


def _rees46(people: pd.DataFrame) -> Files:
    """Every third user has an earlier time step too, with the opposite label."""
    acts, starts = ("click", "view", "cart", "purchase"), "year yearday month monthday week weekday isweekend hour"
    per_session = ["length", *(f"start_{part}" for part in starts.split()), "haspurchase"]
    per_session += [f"{act}_count" for act in acts] + [f"time_to_{act}" for act in acts]
    per_session += [f"{act}_revenue" for act in acts[1:]] + [f"time_to_{act}_revenue" for act in acts]
    per_session += [
        name.format(of) for of in ("session", "purchase") for name in ("{}_number", "inter_{}_time", "{}_recency")
    ]
    header = ["row_id", "user_id"]
    header += [f"{name}_{summary}" for summary in ("mean", "sum", "min", "max", "stddev", "cv") for name in per_session]
    header += [f"{of}_count_ratio" for of in ("session", "click", "transaction")]
    monthly = ("session_count", "purchase_count", "purchase_revenue", "customer_value")
    header += [f"{name}_month_{lag}" for name in monthly for lag in ("lag0", "lag1", "lag2", "lag3", "ma3")]
    header += [f"{act}_latent_factor{i}" for act, count in (("view", 41), ("purchase", 18)) for i in range(count)]
    header += [
        "target_event,target_revenue,target_customer_value,time_step,target_customer_value_lag1,target_actual_profit"
    ]
    people = pd.concat([people.assign(step=1), people[::3].assign(step=0, churn=1 - people.churn)], ignore_index=True)
    table = _laid_out(
        ",".join(header),
        row_id=people.index,
        user_id=500_000_000 + people.id,
        click_count_sum=people.activity * 7,
        session_number_max=people.activity,
        session_recency_min=people.idle_days,
        session_recency_max=people.months * 3 + 90,
        purchase_count_sum=people.activity // 3,
        purchase_revenue_sum=(people.bill * (people.activity // 3)).round(2),
        purchase_revenue_mean=(people.bill / 3).round(2),
        target_event=people.churn,
        time_step=people.step,
    )
    return {"rees46_customer_model.csv": table}


def _shriyash(people: pd.DataFrame) -> Files:
    lines = people.loc[people.index.repeat(1 + people.activity // 3)]
    lines = lines.assign(nth=lines.groupby("id").cumcount()).reset_index(drop=True)
    table = _laid_out(
        "Customer ID,Purchase Date,Product Category,Product Price,Quantity,Total Purchase Amount,Payment Method,"
        "Customer Age,Returns,Customer Name,Age,Gender,Churn",
        Customer_ID=lines.id,
        Purchase_Date=_days_before("2023-09-13 12:00", lines.idle_days + lines.nth * lines.months * 5),
        Product_Category=np.array(["Home", "Books", "Clothing"])[lines.nth % lines.services],
        Product_Price=lines.bill.round().astype(int),
        Quantity=2,
        Total_Purchase_Amount=2 * lines.bill.round().astype(int),
        Payment_Method="Cash",
        Customer_Age=lines.age,
        Returns=(lines.nth < lines.complaints).astype(float).mask(lines.index % 5 == 4),
        Customer_Name="Customer " + lines.id.astype(str),
        Age=lines.age,
        Gender=lines.gender,
        Churn=lines.churn,
    )
    return {"ecommerce_customer_data_large.csv": table}


def _kkbox(people: pd.DataFrame) -> Files:
    """In March, after the cutoff, each churner cancels and the others renew: a leak for any feature that reads it.

    As in the real files, `transactions_v2.csv` has March and the payments for plans that outlast it. The rest of the
    history is in `transactions.csv`.
    """
    people = people.assign(msno=people.id.map("{:043d}=".format))
    before = people.loc[people.index.repeat(1 + people.activity // 3)]
    nth = before.groupby("id").cumcount()
    before = before.assign(
        day=_days_before("2017-02-28", before.idle_days + 30 * nth),
        cancel=nth < before.complaints - 1,
        plan_days=np.where((nth == 0) & (before.id % 10 == 0), 410, 30),
    )
    march = people.assign(day=pd.Timestamp("2017-03-01"), cancel=people.churn == 1, plan_days=30)
    paid = pd.concat([before, march], ignore_index=True)
    expiry = paid.day + pd.to_timedelta(paid.plan_days, unit="D")
    in_second_file = (paid.day > "2017-02-28") | (expiry > "2017-03-31")
    transactions = _laid_out(
        "msno,payment_method_id,payment_plan_days,plan_list_price,actual_amount_paid,is_auto_renew,transaction_date,"
        "membership_expire_date,is_cancel",
        msno=paid.msno,
        payment_plan_days=paid.plan_days,
        plan_list_price=paid.bill.astype(int),
        actual_amount_paid=paid.bill.astype(int),
        is_auto_renew=paid.contract,
        transaction_date=paid.day.dt.strftime("%Y%m%d"),
        membership_expire_date=expiry.dt.strftime("%Y%m%d"),
        is_cancel=paid.cancel.astype(int),
    )
    members = _laid_out(
        "msno,city,bd,gender,registered_via,registration_init_time",
        msno=people.msno,
        bd=people.age.where(people.id % 3 > 0, 0).where(people.id % 100 > 0, 1051),
        gender=people.gender.str.lower().where(people.id % 3 > 0),
        registration_init_time=_days_before("2017-02-28", people.months * 30).dt.strftime("%Y%m%d"),
    )
    labels = pd.DataFrame({"msno": people.msno, "is_churn": people.churn})
    return {
        "train_v2.csv.7z": labels,
        "members_v3.csv.7z": members[people.id % 11 > 0],
        "transactions.csv.7z": transactions[~in_second_file],
        "transactions_v2.csv.7z": transactions[in_second_file],
    }


def _auto_insurance(people: pd.DataFrame) -> Files:
    table = _laid_out(
        "individual_id,address_id,curr_ann_amt,days_tenure,cust_orig_date,age_in_years,date_of_birth,latitude,longitude,"
        "city,state,county,income,has_children,length_of_residence,marital_status,home_market_value,home_owner,"
        "college_degree,good_credit,acct_suspd_date,Churn",
        individual_id=221_300_000_000.0 + people.id,
        curr_ann_amt=(people.bill * 12).round(2),
        days_tenure=people.months * 30.0,
        cust_orig_date=_days_before("2022-12-01", people.months * 30),
        age_in_years=people.age,
        income=people.activity * 5000.0,
        has_children=(people.services > 1) * 1.0,
        length_of_residence=people.months // 6 * 1.0,
        home_owner=people.contract * 1.0,
        college_degree=(people.activity > 12) * 1.0,
        good_credit=(people.complaints < 2) * 1.0,
        acct_suspd_date=np.where(people.churn, "2022-06-01", ""),
        Churn=people.churn,
    )
    return {"autoinsurance_churn.csv": table}


def _anonymous_insurer(people: pd.DataFrame) -> Files:
    z = (people[["months", "bill", "age", "activity", "idle_days", "activity", "complaints"]] * 1.0).to_numpy()
    columns = {f"feature_{i}": values for i, values in enumerate(((z - z.mean(axis=0)) / z.std(axis=0)).T)}
    columns |= {
        "feature_10": people.contract,
        "feature_11": (people.complaints > 2) * 1,
        "feature_14": people.activity // 3,
        "feature_15": people.services,
    }
    header = ",".join(f"feature_{i}" for i in range(16))
    return {"Insurance_Churn_ParticipantsData/Train.csv": _laid_out(f"{header},labels", **columns, labels=people.churn)}


def _powerco(people: pd.DataFrame) -> Files:
    table = {
        "id": people.id.map("c{:031x}".format),
        "channel_sales": np.where(people.id % 4 == 0, "MISSING", "simulated"),
        "cons_12m": people.activity * 1200,
        "cons_last_month": people.activity * 100,
        "has_gas": np.where(people.services > 1, "t", "f"),
        "imp_cons": people.bill,
        "nb_prod_act": people.services,
        "num_years_antig": (people.months / 12).round().astype(int),
        "churn": people.churn,
    }
    return {"powerco_clients.csv": pd.DataFrame(table)}


def _iranian(people: pd.DataFrame) -> Files:
    table = {
        "Call  Failure": people.complaints * 2,
        "Complains": (people.complaints > 2) * 1,
        "Subscription  Length": people.months,
        "Charge  Amount": (people.bill // 12).astype(int),
        "Seconds of Use": people.activity * 60,
        "Frequency of use": people.activity,
        "Frequency of SMS": people.activity // 2,
        "Tariff Plan": 1 + people.contract,
        "Age": people.age,
        "Customer Value": (people.bill * people.activity).round(2),
        "Churn": people.churn,
    }
    return {"Customer Churn.csv": pd.DataFrame(table)}


def _workbook(people: pd.DataFrame) -> Files:
    """Its sheet of customers, as CSV."""
    table = {
        "CustomerID": 50_000 + people.id,
        "Churn": people.churn,
        "Tenure": people.months.where(people.id % 20 > 0),
        "Gender": people.gender,
        "HourSpendOnApp": people.activity // 6,
        "NumberOfDeviceRegistered": people.services,
        "Complain": (people.complaints > 2) * 1,
        "OrderCount": people.activity,
        "DaySinceLastOrder": people.idle_days,
        "CashbackAmount": people.bill,
    }
    return {"E Commerce Dataset.csv": pd.DataFrame(table)}


LAYOUTS: dict[str, Callable[[pd.DataFrame], Files]] = {
    "telco_ibm": _telco_ibm,
    "telco_orange": _telco_orange,
    "cell2cell_train_holdout": _cell2cell,
    "bank_original": _bank,
    "bank_creditcard": _credit_card,
    "ecommerce_dhairyajeet": _dhairyajeet,
    "subscription_generic": _subscription,
    "ecommerce_rees46": _rees46,
    "ecommerce_shriyash_large": _shriyash,
    "subscription_kkbox": _kkbox,
    "insurance_auto": _auto_insurance,
    "insurance_k123vinod": _anonymous_insurer,
    "energy_powerco": _powerco,
    "telco_iranian": _iranian,
    "ecommerce_workbook": _workbook,
}
